#include "instructions/bulk_instruction.h"

#include "checks/all_checks.h"
#include "timing/recorder.h"

namespace wavetile::sim {

BulkInstruction::BulkInstruction(Core& core, std::uint64_t bytes, const costs::Vector& cost,
                                 const Instruction& at)
    : core_(core), by_(core.issue(Pipe::vector, at)) {
  const auto repeats =
      static_cast<double>(ceil_div(static_cast<std::int64_t>(bytes), repeat_bytes));
  if (core.recorder) core.recorder->add_cycles(cost.start + cost.per_repeat * repeats);
}

Storage BulkInstruction::read(const Local& src, std::uint64_t offset, std::uint64_t count) {
  notify(core_, event::UbOperand{src, by_.at});
  const Bytes bytes = core_.access(src, offset, count, Access::accumulate, by_);
  Storage copy(std::max<std::uint64_t>(count, 1));
  copy.at(0).assign(bytes, count);
  return copy;
}

Bytes BulkInstruction::write(const Local& dst, std::uint64_t offset, std::uint64_t count) {
  notify(core_, event::UbOperand{dst, by_.at});
  return core_.access(dst, offset, count, Access::write, by_);
}

}  // namespace wavetile::sim
