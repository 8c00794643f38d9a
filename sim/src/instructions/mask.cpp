// The mask register, which chooses the lanes of a vector instruction.
#include "checks/all_checks.h"

namespace wavetile::sim {
namespace {

std::uint64_t low_bits(std::uint64_t count) {
  return count >= 64 ? UINT64_MAX : (std::uint64_t{1} << count) - 1;
}

void set_mask(Registers& registers, const Extent& mask) {
  registers.mask = mask.mask;
  registers.inherited.mask.reset();
  if (registers.is_in_counter_mode || mask.form != Extent::Form::first_lanes) return;
  const std::uint64_t lanes = mask.mask[0];
  registers.mask = {low_bits(lanes), low_bits(std::max<std::uint64_t>(lanes, 64) - 64)};
}

void set_counter_mode(Registers& registers, bool is_on) {
  registers.is_in_counter_mode = is_on;
  registers.inherited.counter_mode.reset();
}

}  // namespace

void request::SetMaskCount::execute() const {
  Registers& registers = check_request(*this).registers;
  set_counter_mode(registers, true);
  registers.last_set.counter_mode = at;
}

void request::SetMaskNorm::execute() const {
  set_counter_mode(check_request(*this).registers, false);
}

void request::SetVectorMask::execute() const {
  Registers& registers = check_request(*this).registers;
  set_mask(registers, mask);
  registers.last_set.mask = at;
}

Extent apply_mask(const Extent& mask, bool sets_mask) {
  Registers& registers = Core::current().registers;
  if (sets_mask) set_mask(registers, mask);
  if (registers.is_in_counter_mode)
    return {Extent::Form::strided_count, static_cast<std::int64_t>(registers.mask[0]), {}};
  return sets_mask ? mask : Extent{Extent::Form::mask_register, mask.number, registers.mask};
}

Extent apply_count(std::int64_t count, bool sets_mask) {
  Registers& registers = Core::current().registers;
  if (!sets_mask && registers.is_in_counter_mode)
    return Extent::of(static_cast<std::int64_t>(registers.mask[0]));
  set_counter_mode(registers, false);
  set_mask(registers, Extent::of(max_lanes, 0));
  return Extent::of(count);
}

}  // namespace wavetile::sim
