// Vector instructions that move elements without reading their values.
#include "repeats.h"

namespace wavetile::sim {
namespace {

constexpr std::size_t blocks_per_repeat = repeat_bytes / unit_bytes;

std::size_t movable_size(Type type, const Instruction& at) {
  using enum Type;
  require_type(type, {float32, half, bfloat16, int16, uint16, int32, uint32}, at);
  return size_of(type);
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

void gather(const Local& destination, const Local& source, const Local& byte_offsets,
            std::uint64_t base, std::int64_t count, const Instruction& at) {
  const std::size_t size = movable_size(source.type, at);
  Register offsets(Type::uint32);
  Register result(source.type);
  for (Repeats repeat(Extent::of(count), size_of(offsets.type), costs::gather, at);
       repeat.next();) {
    repeat.read({byte_offsets}, offsets);
    if (!offsets.is_written(0, repeat.lanes()))
      repeat.core.fault(at, "an offset depends on memory that was never written");
    for (std::size_t i = 0; i < repeat.lanes(); ++i) {
      const auto offset =
          base + static_cast<std::uint64_t>(decode(offsets.type, offsets.lane(i).values));
      if (offset % size != 0)
        repeat.core.fault(at, "misaligned: the offset ", offset, " is not a multiple of ", size,
                          " bytes");
      result.lane(i).assign(repeat.read_bytes(source, offset, size), size);
    }
    repeat.write({destination}, result);
  }
}

}  // namespace wavetile::sim
