// Comparisons, and choosing by their bits.
#include "instructions/repeats.h"

namespace wavetile::sim {
namespace {

// Select keeps its own state at the start of the last 8 KiB of UB.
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

/// A comparison takes every lane of a repeat, whatever the mask.
Extent whole_repeats(const Extent& extent, std::size_t lanes, const Instruction& at) {
  if (!extent.is_count()) return Extent::of(lanes, extent.number);
  const auto width = static_cast<std::int64_t>(lanes);
  if (extent.form == Extent::Form::strided_count)
    return {extent.form, ceil_div(extent.number, width) * width, {}};
  Core& core = Core::current();
  if (extent.number % width != 0 && core.grid.settings.is_pedantic)
    core.fault(at, "out of range: the count is ", extent.number, "; it must be a multiple of ",
               lanes);
  return Extent::of(extent.number / width * width);
}

void leave_room_for_state(const Instruction& at) {
  Core& core = Core::current();
  const std::uint64_t used = std::max(core.unified_buffer_used, core.placed.size);
  if (used <= select_limit_bytes) return;
  if (core.grid.settings.is_pedantic) {
    core.fault(at, "UB overflow: the buffers take ", used,
               " bytes, and with Select they must fit in ", select_limit_bytes);
  }
  Pass(0, {}, {"Select's own state, at 184 KiB of UB,", at.site})
      .write(core.part_of_unified_buffer(select_limit_bytes, Type::uint8), 0, sizeof(std::uint32_t))
      .mark(sizeof(std::uint32_t), false);
}

}  // namespace

void compare(Comparison comparison, const Local* bits, const Sources& sources, const Extent& extent,
             const Instruction& at) {
  const Type type = sources.tensors[0].tensor.type;
  if (type != Type::int32 || comparison != Comparison::equal)
    require_type(type, {Type::float32, Type::half}, at);
  const std::size_t lanes = repeat_bytes / size_of(type);
  Repeats repeat(whole_repeats(extent, lanes, at), size_of(type), costs::simple, at);
  if (bits != nullptr) repeat.core.require_unit_alignment(*bits, at);
  Register first(type);
  Register second(type);
  while (repeat.next()) {
    repeat.read(sources, first, second);
    const Bytes result = bits != nullptr
                             ? repeat.write_bytes(*bits, repeat.index() * lanes / 8, lanes / 8)
                             : repeat.core.registers.comparison.at(0);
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

void select(const Strided& destination, const Local* bits, Choice choice, const Sources& sources,
            const Extent& extent, const Instruction& at) {
  const Type type = destination.tensor.type;
  require_type(type, {Type::float32, Type::half}, at);
  if (choice == Choice::next_bits) leave_room_for_state(at);
  Repeats repeat(extent, size_of(type), costs::select, at);
  Register result(type);
  Register other(type);
  while (repeat.next()) {
    repeat.read(sources, result, other);
    const std::uint64_t start =
        choice == Choice::next_bits ? repeat.index() * repeat.lanes_per_repeat() / 8 : 0;
    const Bytes choices = bits != nullptr
                              ? repeat.read_bytes(*bits, start, (repeat.lanes() + 7) / 8)
                              : repeat.core.registers.comparison.at(0);
    for (std::size_t i = 0; i < repeat.lanes(); ++i) {
      if ((choices.values[i / 8] & bit_of(i)) == 0)
        result.lane(i).assign(other.lane(i), size_of(type));
      if ((choices.written[i / 8] & bit_of(i)) == 0) result.lane(i).mark(size_of(type), false);
    }
    repeat.write(destination, result);
  }
}

void store_comparison(const Local& destination, const Instruction& at) {
  Pass pass(1, costs::simple, at);
  Storage& bits = pass.core.registers.comparison;
  pass.write(destination, 0, bits.size()).assign(bits.at(0), bits.size());
}

void load_comparison(const Local& source, const Instruction& at) {
  Pass pass(1, costs::simple, at);
  Storage& bits = pass.core.registers.comparison;
  bits = pass.read(source, 0, bits.size());
}

}  // namespace wavetile::sim
