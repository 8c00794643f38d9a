// "missing synchronisation": two instructions of one core use the same bytes, one writes them, and
// no queue, flag or barrier orders the two.
#pragma once

#include "checks/findings.h"
#include "machine/events.h"
#include "machine/supervisor.h"

namespace wavetile::sim::checks {

class PipeRaces {
 public:
  static void on(const Core& core, const event::LocalConflict& conflict) {
    const Issued& later = conflict.later.by;
    if (conflict.later.kind == Access::rewrite && conflict.earlier.pipe == later.pipe) return;
    const Memory memory = conflict.later.tensor.memory;
    if (!core.clocks.precedes(conflict.earlier, later.pipe) && !conflict.is_within_instruction)
      report_race(core, conflict.earlier, conflict.earlier_only_reads, later, text(memory),
                  conflict.address - local_address_of(memory));
  }

  static void on(const Core& core, const event::GmConflict& conflict) {
    const GmRecord& earlier = conflict.earlier;
    const GmRecord& later = conflict.later;
    const bool both_atomic = earlier.kind == Access::accumulate && later.kind == Access::accumulate;
    const bool is_same = earlier.by.pipe == later.by.pipe && earlier.by.number == later.by.number;
    if (earlier.core == core.index && !both_atomic && !is_same &&
        !core.clocks.precedes(earlier.by, later.by.pipe))
      report_race(core, earlier.by, earlier.kind == Access::read, later.by, "GM",
                  conflict.first_byte());
  }

 private:
  static void report_race(const Core& core, const Issued& earlier, bool earlier_only_reads,
                          const Issued& later, const std::string& memory, std::uint64_t byte) {
    const bool is_in_order = earlier.pipe == Pipe::scalar ||
                             (earlier.pipe == Pipe::vector && later.pipe == Pipe::vector);
    if (is_in_order && earlier_only_reads && !core.enforces(Rule::own_order_after_reads)) return;
    // Code that was written for auto-sync lacks many orders, so the launch collects them.
    const bool is_auto_syncs =
        !core.clocks.auto_sync && !core.is_cube() && (is_in_order || later.pipe == Pipe::scalar);
    const std::tuple place(std::string_view(later.at.site.file), later.at.site.line, earlier.pipe,
                           later.pipe);
    constexpr Check check = Check::missing_synchronisation;
    if (core.grid.is_probe || core.grid.missing_orders.contains(place) ||
        (allows(core.grid.settings, check) && has_warned(name_of(check), later.at.site)))
      return;
    const std::string reason =
        earlier.pipe != later.pipe
            ? text(earlier.at, " may still be using the same ", memory, ", from byte ", byte,
                   "; order them with ", is_auto_syncs ? "" : "a queue or ", "the event ",
                   earlier.pipe, '_', later.pipe)
            : text("it may overtake ", earlier.at, ", which ",
                   earlier_only_reads ? "reads" : "writes", " the same ", memory, ", from byte ",
                   byte, "; put PipeBarrier<PIPE_", later.pipe, "> between them");
    if (!is_auto_syncs) return report(core, check, later.at, "missing synchronisation: ", reason);
    const Finding finding =
        finding_at(name_of(check), later.at.site,
                   message_at(core, later.at, "missing synchronisation: ", reason));
    core.grid.missing_orders.emplace(place, finding);
    if (supervisor != nullptr && !allows(core.grid.settings, check))
      supervisor->on_finding(finding);
  }
};

}  // namespace wavetile::sim::checks
