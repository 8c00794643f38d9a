// "missing synchronisation": two instructions of one core use the same bytes, one writes them, and
// no queue, flag or barrier orders the two.
#pragma once

#include "checks/findings.h"
#include "machine/events.h"

namespace wavetile::sim::checks {

class PipeRaces {
 public:
  static void on(const Core& core, const event::UbConflict& conflict) {
    if (!core.clocks.precedes(conflict.earlier, conflict.later.by.pipe))
      report_race(core, conflict.earlier, conflict.later.by, "UB", conflict.address);
  }

  static void on(const Core& core, const event::GmConflict& conflict) {
    const GmRecord& earlier = conflict.earlier;
    const GmRecord& later = conflict.later;
    const bool both_atomic = earlier.kind == Access::accumulate && later.kind == Access::accumulate;
    if (earlier.core == core.index && !both_atomic &&
        !core.clocks.precedes(earlier.by, later.by.pipe))
      report_race(core, earlier.by, later.by, "GM", conflict.first_byte());
  }

 private:
  static void report_race(const Core& core, const Issued& earlier, const Issued& later,
                          const char* memory, std::uint64_t byte) {
    if (earlier.pipe != later.pipe) {
      report(core, Check::missing_synchronisation, later.at,
             "missing synchronisation: ", earlier.at, " may still be using the same ", memory,
             ", from byte ", byte, "; order them with a queue or the event ", earlier.pipe, '_',
             later.pipe);
    } else if (earlier.number != later.number) {  // An instruction does not race with itself.
      report(core, Check::missing_synchronisation, later.at,
             "missing synchronisation: it may overtake ", earlier.at, ", which writes the same ",
             memory, ", from byte ", byte, "; put PipeBarrier<PIPE_", later.pipe, "> between them");
    }
  }
};

}  // namespace wavetile::sim::checks
