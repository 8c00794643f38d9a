// "race between cores": two cores use the same GM, one writes it, and no signal orders them.
#pragma once

#include "checks/findings.h"
#include "machine/events.h"

namespace wavetile::sim::checks {

class CoreRaces {
 public:
  static void on(const Core& core, const event::GmConflict& conflict) {
    const GmRecord& earlier = conflict.earlier;
    if (earlier.core == core.index || may_come_in_any_order(earlier.kind, conflict.later.kind))
      return;
    const auto clock = core.other_cores_clocks.find(earlier.core);
    if (clock == core.other_cores_clocks.end() ||
        earlier.by.number > clock->second[index_of(earlier.by.pipe)])
      report_race(core, conflict);
  }

 private:
  static bool may_come_in_any_order(Access earlier, Access later) {
    if (earlier == Access::accumulate) return later == Access::accumulate;
    return earlier != Access::read && later == Access::rewrite;
  }

  static void report_race(const Core& core, const event::GmConflict& conflict) {
    const GmRecord& earlier = conflict.earlier;
    const GmRecord& later = conflict.later;
    const std::string other = core.grid.name_of(earlier.core);
    const std::string bytes = text(" (bytes ", conflict.first_byte(), " to ", conflict.last_byte(),
                                   " of ", conflict.allocation.description(), ")");
    if (earlier.kind == Access::read || later.kind == Access::read) {
      report(core, Check::race, later.by.at, "race between cores: ", other, " uses the same GM in ",
             earlier.by.at, bytes,
             ", and one of the two writes it; put SyncAll or a cross-core flag between them");
    } else if (earlier.by.pipe == Pipe::scalar || later.by.pipe == Pipe::scalar) {
      report(core, Check::race, later.by.at,
             "race between cores: SetValue writes back a whole 64-byte line, and ", other,
             " writes to the same line in ", earlier.by.at, bytes);
    } else {
      report(core, Check::race, later.by.at, "race between cores: ", other,
             " writes the same bytes in ", earlier.by.at, bytes);
    }
  }
};

}  // namespace wavetile::sim::checks
