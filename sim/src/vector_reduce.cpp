// Sums and maxima. A sum is a tree within a repeat, and runs on from one repeat to the next.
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
  Reduced result = right.value > left.value || std::isnan(right.value) ? right : left;
  if (arithmetic == Arithmetic::add) {
    std::uint32_t rounded = 0;
    encode(type, left.value + right.value, Rounding::nearest_even, &rounded);
    result.value = decode(type, &rounded);
  }
  result.is_written = left.is_written && right.is_written;
  return result;
}

Reduced identity_of(Arithmetic arithmetic) {
  return {arithmetic == Arithmetic::add ? 0 : -HUGE_VAL};
}

Reduced reduce_repeat(Arithmetic arithmetic, const Strided& source, Repeats& repeat) {
  Register elements(source.tensor.type);
  repeat.read(source, elements);
  const bool all_written = elements.is_written(0, repeat.lanes());
  std::array<Reduced, max_lanes> level;
  std::size_t count = std::bit_ceil(repeat.lanes());
  for (std::uint32_t i = 0; i < count; ++i) {
    level[i] = repeat.is_on(i)
                   ? Reduced{decode(elements.type, elements.lane(i).values), i, all_written}
                   : identity_of(arithmetic);
  }
  while ((count /= 2) > 0) {
    for (std::size_t i = 0; i < count; ++i)
      level[i] = combine(arithmetic, elements.type, level[2 * i], level[2 * i + 1]);
  }
  return level[0];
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
  for (Repeats repeat(extent, size_of(destination.type), at); repeat.next();) {
    store(reduce_repeat(arithmetic, source, repeat), with_index, destination,
          repeat.index() * static_cast<std::uint64_t>(result_stride), repeat, at);
  }
}

void reduce(Arithmetic arithmetic, const Local& destination, const Local& source,
            const Local& scratch, std::int64_t count, const Instruction& at) {
  const Type type = destination.type;
  require_type(type, {Type::float32, Type::half}, at);
  require(count > 0, "out of range: there is nothing to reduce", at);
  Reduced total = identity_of(arithmetic);
  Repeats repeat(Extent::of(count), size_of(type), at);
  while (repeat.next())
    total = combine(arithmetic, type, total, reduce_repeat(arithmetic, {source}, repeat));

  repeat.core.require_unit_alignment(scratch, at);
  const std::uint64_t scratch_bytes = whole_units(2 * repeat.index() * size_of(type));
  repeat.write_bytes(scratch, 0, scratch_bytes).mark(scratch_bytes, false);
  store(total, false, destination, 0, repeat, at);
}

}  // namespace wavetile::sim
