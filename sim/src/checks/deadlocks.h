// "deadlock": a core would wait for ever for other cores. The checks of queues and of flags find
// such waits within one core.
#pragma once

#include <utility>

#include "checks/findings.h"
#include "machine/events.h"

namespace wavetile::sim::checks {

class Deadlocks {
 public:
  static void on(const Core& core, const request::SyncAll& barrier) {
    if (core.grid.is_probe) return;
    require(!barrier.includes_cube_cores || core.grid.type != KernelType::vector_with_barrier,
            "deadlock: SyncAll<false> also waits for the cube cores, and a vector kernel has none",
            barrier.at);
    require(core.grid.type != KernelType::vector_only,
            "deadlock: a vector kernel with a barrier must be KERNEL_TYPE_MIX_AIV_1_0", barrier.at);
    require(!barrier.includes_cube_cores || core.grid.type != KernelType::cube_only,
            "deadlock: SyncAll<false> also waits for the vector cores, and this kernel has none",
            barrier.at);
  }

  void on(const Core& core, const event::CoreWaits& wait) {
    const Grid& grid = core.grid;
    if (!grid.starts_blocks_together && grid.blocks > 1 && !std::exchange(has_waited_, true)) {
      advise(core, "schedule-mode", wait.at,
             "it waits for other cores, and may wait for ever if another stream holds some; "
             "call SetScheduleMode(1) in the tiling function");
    }
    if (grid.blocks > grid.resident_blocks() && !grid.is_probe) {
      fault(core, wait.at, "deadlock: ", grid.blocks, " blocks cannot all run at once on the ",
            grid.resident_blocks(), grid.has_cube_cores() ? " cube" : " vector", " cores of ",
            grid.settings.soc.name);
    }
  }

  static void on(const Core& core, const event::CoreStalled& stall) {
    using Reason = Core::Wait::Reason;
    const auto& [at, is_over, reason, barrier] = stall.wait;
    if (reason == Reason::signal) fault(core, at, "deadlock: no core will send what it waits for");
    if (reason == Reason::full_counter)
      fault(core, at, "out of range: the flag's counter overflows");
    const auto ended = core.grid.ended_cores.lower_bound(barrier.first);
    if (ended != core.grid.ended_cores.end() && *ended < barrier.end())
      fault(core, at, "deadlock: ", core.grid.name_of(*ended),
            " ends without reaching this barrier");
    if (stall.is_last_chance)
      fault(core, at, "deadlock: other cores wait at another kind of barrier");
  }

  static void on(const Core& core, const event::KernelEnded& /*end*/) {
    const auto block = core.grid.matmul_registrations.find(core.block());
    if (block == core.grid.matmul_registrations.end()) return;
    const auto& [reached_at, ended_without] = block->second;
    if (reached_at && ended_without) {
      fault(core, *reached_at, "deadlock: ", core.grid.name_of(*ended_without),
            " ends without reaching this, so ",
            core.grid.is_cube(*ended_without) ? "its vector cores wait" : "its cube core waits",
            " for ever");
    }
  }

  static void on(const Core& core, const event::MatmulRegistered& matmul) {
    require(core.grid.has_cube_cores(), "deadlock: a vector kernel has no cube core", matmul.at);
  }

  // A core that only flushes its cache and reads is polling GM, and would never let another run.
  void on(const Core& core, const request::DataCacheCleanAndInvalid& flush) {
    if (++flushes_in_a_row_ < max_flushes_in_a_row) return;
    unsupported(core, flush.at,
                "it polls GM for another core, and cores take turns here only at a wait; "
                "poll with ReadGmByPassDCache");
  }
  void on(const Core& /*core*/, const event::InstructionIssued& instruction) {
    if (instruction.issued.pipe != Pipe::scalar) flushes_in_a_row_ = 0;
  }

 private:
  static constexpr int max_flushes_in_a_row = 1000000;  // Far more than a kernel has use for.

  int flushes_in_a_row_ = 0;
  bool has_waited_ = false;
};

}  // namespace wavetile::sim::checks
