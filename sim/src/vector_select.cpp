// Comparisons, and choosing by their bits.
#include "repeats.h"

namespace wavetile::sim {
namespace {

// Select keeps its own state in the last 8 KiB of UB.
constexpr std::uint64_t select_limit_bytes = std::uint64_t{184} * 1024;

bool holds(Comparison comparison, double x, double y) {
  switch (comparison) {
    case Comparison::less: return x < y;
    case Comparison::greater: return x > y;
    case Comparison::equal: return x == y;
    case Comparison::at_most: return x <= y;
    case Comparison::at_least: return x >= y;
    case Comparison::unequal: break;
  }
  return x != y;
}

std::uint8_t bit_of(std::size_t lane) { return static_cast<std::uint8_t>(1U << lane % 8); }

}  // namespace

void compare(Comparison comparison, const Local& bits, const Sources& sources, std::int64_t count,
             const Instruction& at) {
  const Type type = sources.tensors[0].tensor.type;
  if (type != Type::int32 || comparison != Comparison::equal)
    require_type(type, {Type::float32, Type::half}, at);
  Repeats repeat(Extent::of(count), size_of(type), costs::simple, at);
  const std::size_t lanes = repeat.lanes_per_repeat();
  if (static_cast<std::size_t>(count) % lanes != 0) {
    repeat.core.fault(at, "out of range: the count is ", count, "; it must be a multiple of ",
                      lanes);
  }
  repeat.core.require_unit_alignment(bits, at);
  Register first(type);
  Register second(type);
  while (repeat.next()) {
    repeat.read(sources, first, second);
    const Bytes result = repeat.write_bytes(bits, repeat.index() * lanes / 8, lanes / 8);
    std::memset(result.values, 0, lanes / 8);
    result.mark(lanes / 8, false);
    for (std::size_t i = 0; i < lanes; ++i) {
      if (holds(comparison, decode(type, first.lane(i).values),
                decode(type, second.lane(i).values))) {
        result.values[i / 8] |= bit_of(i);
      }
      if (first.is_written(i, 1) && second.is_written(i, 1)) result.written[i / 8] |= bit_of(i);
    }
  }
}

void select(const Local& destination, const Local& bits, const Sources& sources, std::int64_t count,
            const Instruction& at) {
  const Type type = destination.type;
  require_type(type, {Type::float32, Type::half}, at);
  Repeats repeat(Extent::of(count), size_of(type), costs::select, at);
  const std::uint64_t used = std::max(repeat.core.unified_buffer_used, repeat.core.placed.size);
  if (used > select_limit_bytes) {
    repeat.core.fault(at, "UB overflow: the buffers take ", used,
                      " bytes, and with Select they must fit in ", select_limit_bytes);
  }
  Register result(type);
  Register other(type);
  while (repeat.next()) {
    repeat.read(sources, result, other);
    const Bytes choices = repeat.read_bytes(bits, repeat.index() * repeat.lanes_per_repeat() / 8,
                                            (repeat.lanes() + 7) / 8);
    for (std::size_t i = 0; i < repeat.lanes(); ++i) {
      if ((choices.values[i / 8] & bit_of(i)) == 0)
        result.lane(i).assign(other.lane(i), size_of(type));
      if ((choices.written[i / 8] & bit_of(i)) == 0) result.lane(i).mark(size_of(type), false);
    }
    repeat.write({destination}, result);
  }
}

}  // namespace wavetile::sim
