// Compare, and Select by its bits.
#include "checks/all_checks.h"
#include "instructions/bulk_instruction.h"
#include "instructions/kernel_type.h"
#include "instructions/repeats.h"

namespace wavetile::sim {
namespace {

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

/// Compare takes every lane of a repeat, whatever the mask. A plain count is rounded down.
Extent whole_repeats(const Extent& extent, std::size_t lanes) {
  if (!extent.is_count()) return Extent::of(lanes, extent.number);
  const auto width = static_cast<std::int64_t>(lanes);
  if (extent.form == Extent::Form::strided_count)
    return {extent.form, round_up(extent.number, width), {}};
  return Extent::of(extent.number / width * width);
}

/// If the kernel's buffers reach the word where Select keeps its state, they lose what it held.
void write_select_state(Core& core, const Instruction& at) {
  if (core.unified_buffer_used() <= select_state_address) return;
  constexpr std::size_t bytes = sizeof(std::uint32_t);
  BulkInstruction(core, 0, {}, {"Select's own state, at 184 KiB of UB,", at.site})
      .write(core.rest_of(Memory::ub, select_state_address, Type::uint8), 0, bytes)
      .mark(bytes, false);
}

}  // namespace

void request::Compare::execute() const {
  if (!runs_on_vector_core(at)) return;
  Core& core = check_request(*this);
  const Type type = sources.tensors[0].tensor.type;
  const std::size_t lanes = repeat_bytes / size_of(type);
  Repeats repeat(core, whole_repeats(extent, lanes), size_of(type), costs::simple, at);
  if (bits != nullptr) notify(core, event::UbOperand{*bits, at});
  VectorRegister first(type);
  VectorRegister second(type);
  while (repeat.next()) {
    repeat.read(sources, first, second);
    const Bytes result = bits != nullptr
                             ? repeat.write_bytes(*bits, repeat.index() * lanes / 8, lanes / 8)
                             : core.registers.cmp_mask.at(0);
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
  const auto count = static_cast<std::uint64_t>(extent.number);
  if (extent.form != Extent::Form::count || bits == nullptr || count % lanes == 0) return;
  const std::uint64_t taken = count / lanes * lanes;
  core.omit(*bits, taken / 8, (count - taken + 7) / 8,
            {Omission::Kind::rounded_count, at, count, taken});
}

void request::Select::execute() const {
  if (!runs_on_vector_core(at)) return;
  Core& core = check_request(*this);
  const Type type = dst.tensor.type;
  if (!repeats_share_bits) {
    core.library_barrier();
    write_select_state(core, at);
  }
  Repeats repeat(core, extent, size_of(type), costs::select, at);
  VectorRegister result(type);
  VectorRegister other(type);
  while (repeat.next()) {
    repeat.read(sources, result, other);
    const std::uint64_t start =
        repeats_share_bits ? 0 : repeat.index() * repeat.lanes_per_repeat() / 8;
    const Bytes choices = bits != nullptr
                              ? repeat.read_bytes(*bits, start, (repeat.lanes() + 7) / 8)
                              : core.registers.cmp_mask.at(0);
    for (std::size_t i = 0; i < repeat.lanes(); ++i) {
      if ((choices.values[i / 8] & bit_of(i)) == 0)
        result.lane(i).assign(other.lane(i), size_of(type));
      if ((choices.written[i / 8] & bit_of(i)) == 0) result.lane(i).mark(size_of(type), false);
    }
    repeat.write(dst, result);
  }
}

void request::GetCmpMask::execute() const {
  if (!runs_on_vector_core(at)) return;
  Core& core = check_request(*this);
  const Storage& bits = core.registers.cmp_mask;
  BulkInstruction instruction(core, bits.size(), costs::simple, at);
  instruction.write(dst, 0, bits.size()).assign(bits.at(0), bits.size());
}

void request::SetCmpMask::execute() const {
  if (!runs_on_vector_core(at)) return;
  Core& core = check_request(*this);
  Storage& bits = core.registers.cmp_mask;
  bits = BulkInstruction(core, bits.size(), costs::simple, at).read(src, 0, bits.size());
}

}  // namespace wavetile::sim
