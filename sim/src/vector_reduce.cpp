// Sums, maxima and minima. A sum is a tree within a repeat, and runs on from one repeat to the
// next.
#include <bit>
#include <cmath>

#include "repeats.h"

namespace wavetile::sim {
namespace {

struct Reduced {
  double value;
  std::uint32_t lane = 0;
  bool is_written = true;
};

Reduced combine(Arithmetic arithmetic, Type type, const Reduced& left, const Reduced& right) {
  const bool is_better =
      arithmetic == Arithmetic::min ? right.value < left.value : right.value > left.value;
  Reduced result = is_better || std::isnan(right.value) ? right : left;
  if (arithmetic == Arithmetic::add) {
    std::uint32_t rounded = 0;
    encode(type, left.value + right.value, Rounding::nearest_even, &rounded);
    result.value = decode(type, &rounded);
  }
  result.is_written = left.is_written && right.is_written;
  return result;
}

Reduced identity_of(Arithmetic arithmetic) {
  if (arithmetic == Arithmetic::add) return {0};
  return {arithmetic == Arithmetic::min ? HUGE_VAL : -HUGE_VAL};
}

/// Of `width` lanes from `first` on, which is a power of two.
Reduced reduce_lanes(Arithmetic arithmetic, Register& elements, std::size_t first,
                     std::size_t width, const Repeats& repeat) {
  std::array<Reduced, max_lanes> level;
  const bool all_written = elements.is_written(first, width);
  for (std::uint32_t i = 0; i < width; ++i) {
    level[i] = repeat.is_on(first + i)
                   ? Reduced{decode(elements.type, elements.lane(first + i).values), i, all_written}
                   : identity_of(arithmetic);
  }
  while ((width /= 2) > 0) {
    for (std::size_t i = 0; i < width; ++i)
      level[i] = combine(arithmetic, elements.type, level[2 * i], level[2 * i + 1]);
  }
  return level[0];
}

Reduced reduce_repeat(Arithmetic arithmetic, const Strided& source, Repeats& repeat) {
  Register elements(source.tensor.type);
  repeat.read(source, elements);
  return reduce_lanes(arithmetic, elements, 0, std::bit_ceil(repeat.lanes()), repeat);
}

void store(const Reduced& result, bool with_index, const Local& destination, std::uint64_t place,
           Repeats& repeat, const Instruction& at) {
  const std::size_t size = size_of(destination.type);
  const std::size_t bytes = with_index ? 2 * size : size;
  if (destination.offset % bytes != 0)
    repeat.core.fault(at, "misaligned: dst must start on a multiple of ", bytes, " bytes");
  const Bytes to = repeat.write_bytes(destination, place * bytes, bytes);
  encode(destination.type, result.value, Rounding::nearest_even, to.values);
  if (with_index) std::memcpy(to.values + size, &result.lane, size);
  to.mark(bytes, result.is_written);
}

}  // namespace

void reduce_repeats(Arithmetic arithmetic, const Local& destination, std::int64_t result_stride,
                    bool with_index, const Strided& source, const Extent& extent,
                    const Instruction& at) {
  require_type(destination.type, {Type::float32, Type::half}, at);
  require(result_stride >= 0, "out of range: a stride is negative", at);
  for (Repeats repeat(extent, size_of(destination.type), costs::reduce, at); repeat.next();) {
    store(reduce_repeat(arithmetic, source, repeat), with_index, destination,
          repeat.index() * static_cast<std::uint64_t>(result_stride), repeat, at);
  }
}

void reduce_blocks(Arithmetic arithmetic, const Local& destination, std::int64_t result_stride,
                   const Strided& source, const Extent& extent, const Instruction& at) {
  require_type(destination.type, {Type::float32, Type::half}, at);
  require(result_stride >= 0, "out of range: a stride is negative", at);
  constexpr std::size_t blocks = repeat_bytes / unit_bytes;
  const std::size_t size = size_of(destination.type);
  require(destination.offset % (blocks * size) == 0,
          "misaligned: dst must start on a multiple of 8 results", at);
  const std::size_t width = unit_bytes / size;
  for (Repeats repeat(extent, size, costs::simple, at); repeat.next();) {
    Register elements(destination.type);
    repeat.read(source, elements);
    for (std::size_t block = 0; block * width < repeat.lanes(); ++block) {
      store(reduce_lanes(arithmetic, elements, block * width, width, repeat), false, destination,
            repeat.index() * static_cast<std::uint64_t>(result_stride) * blocks + block, repeat,
            at);
    }
  }
}

void reduce(Arithmetic arithmetic, const Local& destination, bool with_index, const Strided& source,
            const Local& scratch, const Extent& extent, const Instruction& at) {
  const Type type = destination.type;
  require_type(type, {Type::float32, Type::half}, at);
  require(extent.number > 0, "out of range: there is nothing to reduce", at);
  Reduced total = identity_of(arithmetic);
  Repeats repeat(extent, size_of(type), costs::reduce, at);
  while (repeat.next()) {
    Reduced part = reduce_repeat(arithmetic, source, repeat);
    part.lane += static_cast<std::uint32_t>(repeat.index() * repeat.lanes_per_repeat());
    total = combine(arithmetic, type, total, part);
  }

  repeat.core.require_unit_alignment(scratch, at);
  const std::uint64_t scratch_bytes = whole_units(2 * repeat.index() * size_of(type));
  repeat.write_bytes(scratch, 0, scratch_bytes).mark(scratch_bytes, false);
  store(total, with_index, destination, 0, repeat, at);
}

}  // namespace wavetile::sim
