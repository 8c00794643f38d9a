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
  Repeats repeat(extent, movable_size(destination.tensor.type, at), at);
  Register result(destination.tensor.type);
  result.fill(scalar);
  while (repeat.next()) repeat.write(destination, result);
}

void spread(const Strided& destination, const Local& source, std::int64_t repeats,
            const Instruction& at) {
  const std::size_t size = movable_size(source.type, at);
  Register result(source.type);
  for (Repeats repeat(Extent::of(repeat_bytes / size, repeats), size, at); repeat.next();) {
    const std::size_t bytes = blocks_per_repeat * size;
    const Bytes elements = repeat.read_bytes(source, repeat.index() * bytes, bytes);
    for (std::size_t i = 0; i < repeat.lanes(); ++i)
      result.lane(i).assign(elements + i * size / unit_bytes * size, size);
    repeat.write(destination, result);
  }
}

void gather(const Local& destination, const Local& source, const Local& byte_offsets,
            std::uint64_t base, std::int64_t count, const Instruction& at) {
  const std::size_t size = movable_size(source.type, at);
  Register offsets(Type::uint32);
  Register result(source.type);
  for (Repeats repeat(Extent::of(count), size_of(offsets.type), at); repeat.next();) {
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
