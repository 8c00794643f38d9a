#include "cube/operands.h"

namespace wavetile::sim {

Issued issue_under_unit_flag(Core& core, Pipe pipe, int unit_flag, std::span<const Rows> strips,
                             const Instruction& at) {
  // Matmul's own steps order a callback.
  if (unit_flag == 0 || core.served != nullptr) return core.issue(pipe, at);
  core.unit_flags.resize(capacity_of(Memory::l0c) / fractal_of_sums_bytes);
  std::set<UnitFlag*> flags;
  for (const Rows& rows : strips) {
    for (std::uint64_t strip = 0; strip < rows.count; ++strip) {
      const std::uint64_t begin = rows.offset + strip * rows.pitch;
      // The access itself reports what lies beyond L0C.
      const std::uint64_t end = std::min(begin + rows.bytes, capacity_of(Memory::l0c));
      for (std::uint64_t i = begin / fractal_of_sums_bytes; i * fractal_of_sums_bytes < end; ++i)
        flags.insert(&core.unit_flags[i]);
    }
  }
  const bool fills = pipe == Pipe::cube;
  bool trails = false;
  for (const UnitFlag* flag : flags) {
    notify(core, event::UnitFlagAwaited{*flag, fills, at});
    trails |= !core.clocks.precedes(flag->changed_by, pipe);
    core.clocks.wait(pipe, flag->signal);
  }
  const Issued by = core.issue(pipe, at);
  if (core.recorder && trails) core.recorder->trail(fills ? Pipe::fixpipe : Pipe::cube);
  if (unit_flag == 3) {
    for (UnitFlag* flag : flags) *flag = {fills, by, core.clocks.signal(pipe)};
  }
  return by;
}

void request::ClearUnitFlags::execute() const { check_request(*this).unit_flags.clear(); }

}  // namespace wavetile::sim
