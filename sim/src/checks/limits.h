// "limit": a launch runs for so long that it is taken to be in an endless loop.
#pragma once

#include "checks/findings.h"
#include "machine/events.h"

namespace wavetile::sim::checks {

class Limits {
 public:
  /// Counts a call of the kernel's.
  static void count(const Core& core, const Instruction& at) {
    core.unwind_if_abandoned();
    const std::uint64_t limit = core.grid.settings.limit;
    if (core.grid.instructions++ == limit)
      fault<Limit>(core, at, "limit: the launch has run ", limit, " instructions", advice);
  }

  static void on(const Core& core, const event::InstructionIssued& instruction) {
    if (instruction.issued.pipe == Pipe::scalar) return;
    const std::uint64_t most = std::max(core.grid.settings.limit, default_limit) / limit_per_record;
    if (core.grid.recorded_instructions++ == most) {
      fault<Limit>(core, instruction.issued.at, "limit: the record of the launch's ", most,
                   " vector instructions and copies has filled its memory", advice);
    }
  }

 private:
  /// A record takes about 200 bytes, so the default allows 2 GB. An endless loop of vector
  /// instructions gets there in under half a minute.
  static constexpr std::uint64_t limit_per_record = 100;
  static constexpr const char* advice = "; if this loop does end, raise the limit";
};

}  // namespace wavetile::sim::checks
