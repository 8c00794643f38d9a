// Vector instructions that move elements without reading their values.
#include "instructions/repeats.h"

namespace wavetile::sim {
namespace {

std::size_t movable_size(Type type, const Instruction& at) {
  using enum Type;
  require_type(type, {float32, half, bfloat16, int16, uint16, int32, uint32}, at);
  return size_of(type);
}

constexpr std::size_t offset_bytes = sizeof(std::uint32_t);

/// This repeat's. It has them before it writes, so the destination may cover them.
Bytes read_offsets(Repeats& repeat, const Local& offsets, std::size_t per_repeat,
                   std::size_t count) {
  const Bytes bytes =
      repeat.read_bytes(offsets, repeat.index() * per_repeat * offset_bytes, count * offset_bytes);
  repeat.forget_readings();
  return bytes;
}

std::uint64_t checked_offset(const Bytes& given, std::uint64_t base, std::size_t multiple,
                             const Instruction& at) {
  const Core& core = Core::current();
  if (!given.all_written(offset_bytes)) core.complain_of_unwritten(at, "an offset");
  const auto offset = static_cast<std::uint32_t>(
      base + static_cast<std::uint64_t>(decode(Type::uint32, given.values)));
  if (offset % multiple != 0)
    core.fault(at, "misaligned: the offset ", offset, " is not a multiple of ", multiple, " bytes");
  return offset;
}

}  // namespace

void duplicate(const Strided& destination, const void* scalar, const Extent& extent,
               const Instruction& at) {
  Repeats repeat(extent, movable_size(destination.tensor.type, at), costs::simple, at);
  Register result(destination.tensor.type);
  result.fill(scalar);
  while (repeat.next()) repeat.write(destination, result);
}

void spread(const Strided& destination, const Local& source, std::int64_t repeats,
            const Instruction& at) {
  const std::size_t size = movable_size(source.type, at);
  Register result(source.type);
  for (Repeats repeat(Extent::of(repeat_bytes / size, repeats), size, costs::simple, at);
       repeat.next();) {
    const std::size_t bytes = blocks_per_repeat * size;
    const Bytes elements = repeat.read_bytes(source, repeat.index() * bytes, bytes);
    for (std::size_t i = 0; i < repeat.lanes(); ++i)
      result.lane(i).assign(elements + i * size / unit_bytes * size, size);
    repeat.write(destination, result);
  }
}

void broadcast(const Local& destination, const Local& source, std::int64_t rows,
               std::int64_t columns, bool repeats_a_row, const Instruction& at) {
  const std::size_t size = size_of(source.type);
  require(rows > 0 && columns > 0, "out of range: a size of the result is 0", at);
  const auto width = static_cast<std::uint64_t>(columns);
  require(!repeats_a_row || width * size % unit_bytes == 0,
          "misaligned: a row that is repeated must fill whole 32-byte blocks", at);
  Register result(source.type);
  for (Repeats repeat(Extent::of(rows * columns), std::max<std::size_t>(size, 2), costs::simple,
                      at);
       repeat.next();) {
    for (std::size_t i = 0; i < repeat.lanes(); ++i) {
      const std::uint64_t place = repeat.index() * repeat.lanes_per_repeat() + i;
      const std::uint64_t from = repeats_a_row ? place % width : place / width;
      result.lane(i).assign(repeat.read_bytes(source, from * size, size), size);
    }
    repeat.write({destination}, result);
  }
}

void copy_within(const Local& destination, const Local& source, const CopyShape& shape,
                 const Instruction& at) {
  const auto as_words = [&](Local tensor, std::uint64_t offset) {
    tensor.offset += offset;
    tensor.size -= std::min(tensor.size, offset);
    tensor.type = Type::uint32;
    return Strided{tensor};
  };
  Register words(Type::uint32);
  const auto count = static_cast<std::int64_t>(shape.block_bytes / size_of(words.type));
  for (std::uint64_t block = 0; block < shape.blocks; ++block) {
    const costs::Vector cost{block == 0 ? costs::simple.start : 0, costs::simple.per_repeat};
    for (Repeats repeat(Extent::of(count), size_of(words.type), cost, at); repeat.next();) {
      repeat.read(as_words(source, block * (shape.block_bytes + shape.source_gap)), words);
      repeat.write(as_words(destination, block * (shape.block_bytes + shape.destination_gap)),
                   words);
    }
  }
}

void copy_lanes(const Strided& destination, const Strided& source, const Extent& extent,
                const Instruction& at) {
  Register elements(source.tensor.type);
  for (Repeats repeat(extent, movable_size(elements.type, at), costs::simple, at); repeat.next();) {
    repeat.read(source, elements);
    repeat.write(destination, elements);
  }
}

void gather(const Strided& destination, const Local& source, const Local& byte_offsets,
            std::uint64_t base, const Extent& extent, const Instruction& at) {
  const std::size_t size = movable_size(source.type, at);
  Register result(source.type);
  costs::Vector cost = costs::gather;
  cost.per_repeat *= static_cast<double>(offset_bytes) / static_cast<double>(size);
  for (Repeats repeat(extent, size, cost, at); repeat.next();) {
    const Bytes offsets =
        read_offsets(repeat, byte_offsets, repeat.lanes_per_repeat(), repeat.lanes());
    for (std::size_t i = 0; i < repeat.lanes(); ++i) {
      if (!repeat.is_on(i)) continue;
      const std::uint64_t offset = checked_offset(offsets + i * offset_bytes, base, size, at);
      result.lane(i).assign(repeat.read_bytes(source, offset, size), size);
    }
    repeat.write(destination, result);
  }
}

void gather_blocks(const Strided& destination, const Local& source, const Local& byte_offsets,
                   std::int64_t repeats, const Instruction& at) {
  const std::size_t size = movable_size(source.type, at);
  Register result(source.type);
  for (Repeats repeat(Extent::of(repeat_bytes / size, repeats), size, costs::simple, at);
       repeat.next();) {
    const Bytes offsets = read_offsets(repeat, byte_offsets, blocks_per_repeat, blocks_per_repeat);
    for (std::size_t i = 0; i < blocks_per_repeat; ++i) {
      const std::uint64_t offset = checked_offset(offsets + i * offset_bytes, 0, unit_bytes, at);
      (result.lane(0) + i * unit_bytes)
          .assign(repeat.read_bytes(source, offset, unit_bytes), unit_bytes);
    }
    repeat.write(destination, result);
  }
}

}  // namespace wavetile::sim
