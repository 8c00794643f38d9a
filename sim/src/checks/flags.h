// The use of flags, between the pipes of a core and between cores.
#pragma once

#include "checks/findings.h"
#include "machine/events.h"

namespace wavetile::sim::checks {

class Flags {
 public:
  static void on(const Core& core, const request::FetchEventID& fetch) {
    require_event_id(core, core.lowest_free_event_id(fetch.from, fetch.to), fetch.at);
  }

  static void on(const Core& core, const request::SetFlag& set) {
    require_event_id(core, set.id, set.at);
    const auto flag = core.flags.find({set.from, set.to, set.id});
    if (flag != core.flags.end())
      fault(core, set.at, "the flag is still set from ", flag->second.set_at, ", and is one bit");
  }

  static void on(const Core& core, const request::WaitFlag& wait) {
    require_event_id(core, wait.id, wait.at);
    if (!core.flags.contains({wait.from, wait.to, wait.id})) {
      fault(core, wait.at, "deadlock: nothing has set the event ", wait.from, '_', wait.to,
            " with id ", wait.id);
    }
  }

  static void on(const Core& core, const event::KernelEnded& /*end*/) {
    require(!core.tpipe.waits_for_ever,
            "deadlock: its end waits for the events M_MTE1 0 to 2, and the kernel has taken one "
            "without setting it again",
            core.tpipe.made_at);
    for (const auto& [name, flag] : core.flags) {
      if (flag.is_tpipes) continue;
      report(core, Check::missing_synchronisation, flag.set_at,
             "the flag is never waited for, and would disturb the next kernel");
    }
  }

  static void on(const Core& core, const request::CrossCoreSetFlag& set) {
    require_cross_core_flag(core, set.id, set.at);
    if (core.grid.is_probe) return;
    // A cube core also runs the code that a kernel shares with its vector cores.
    require(set.pipe && set.pipe != Pipe::scalar && (core.is_cube() || core.has(*set.pipe)),
            core.is_cube() ? "out of range: a cube core sets it on MTE2, MTE1, M, FIX or MTE3"
                           : "out of range: a vector core sets it on V, MTE2 or MTE3",
            set.at);
    require(set.mode >= 0 && set.mode <= 2, "out of range: a flag's mode must be 0, 1 or 2",
            set.at);
    require(set.mode != 2 || core.grid.is_mixed(),
            core.is_cube()
                ? "deadlock: the kernel has no vector cores, so a flag's mode must be 0"
                : "deadlock: the kernel has no cube core, so a flag's mode must be 0 or 1",
            set.at);
  }

  static void on(const Core& core, const request::CrossCoreWaitFlag& wait) {
    require_cross_core_flag(core, wait.id, wait.at);
  }

  static void on(const Core& core, const event::CrossCoreSignal& signal) {
    if (signal.pending < cross_core_flag_counts) return;
    require(!core.enforces(Rule::flag_counter_has_room),
            "out of range: the flag's counter overflows", signal.at);
    advise(core, "flag-counter", signal.at,
           "the flag's counter overflows if its receiver falls more than ", cross_core_flag_counts,
           " signals behind, and nothing here holds the sender back");
  }

 private:
  static void require_event_id(const Core& core, std::int32_t id, const Instruction& at) {
    if (id < 0 || id >= event_ids) {
      fault(core, at, "out of range: the event id is ", id, "; it must be from 0 to ",
            event_ids - 1);
    }
  }

  static void require_cross_core_flag(const Core& core, std::uint32_t id, const Instruction& at) {
    if (id >= cross_core_flag_ids)
      fault(core, at, "out of range: the flag is ", id, "; it must be below ", cross_core_flag_ids);
    require(core.grid.type != KernelType::vector_only,
            "deadlock: a vector kernel with cross-core flags must be KERNEL_TYPE_MIX_AIV_1_0", at);
  }
};

}  // namespace wavetile::sim::checks
