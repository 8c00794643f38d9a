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
    if (core.grid.is_cube_probe()) return;
    require(!barrier.includes_cube_cores || core.grid.type != KernelType::vector_with_barrier,
            "deadlock: SyncAll<false> also waits for the cube cores, and a vector kernel has none",
            barrier.at);
    require(core.grid.type != KernelType::vector_only,
            "deadlock: a vector kernel with a barrier must be KERNEL_TYPE_MIX_AIV_1_0", barrier.at);
    require(core.grid.type != KernelType::cube_only, "deadlock: it is a barrier for vector cores",
            barrier.at);
  }

  void on(const Core& core, const event::CoreWaits& wait) {
    if (!core.grid.starts_blocks_together && core.grid.blocks > 1 &&
        !std::exchange(has_waited_, true)) {
      warn(finding_at(
          "schedule-mode", core, wait.at,
          "it waits for other cores, and may wait for ever if another stream holds some; "
          "call SetScheduleMode(1) in the tiling function"));
    }
    const Soc& soc = core.grid.settings.soc;
    if (core.grid.cores() > soc.vector_cores) {
      fault(core, wait.at, "deadlock: ", core.grid.cores(),
            " blocks cannot all run at once on the ", soc.vector_cores, " vector cores of ",
            soc.name);
    }
  }

  static void on(const Core& core, const event::CoreStalled& stall) {
    if (stall.waits_for_signal)
      fault(core, stall.at, "deadlock: no core will send what it waits for");
    if (stall.ended_core) {
      fault(core, stall.at, "deadlock: core ", *stall.ended_core,
            " ends without reaching this barrier");
    }
  }

  static void on(const Core& core, const event::KernelEnded& /*end*/) {
    const Grid& grid = core.grid;
    if (grid.matmul_registered_at && grid.ended_without_matmul) {
      fault(core, *grid.matmul_registered_at, "deadlock: core ", *grid.ended_without_matmul,
            " ends without reaching this, so its cube core waits for ever");
    }
  }

  // A core that only flushes its cache and reads is polling GM, and would never let another run.
  void on(const Core& core, const request::DataCacheCleanAndInvalid& flush) {
    if (++flushes_in_a_row_ < max_flushes_in_a_row) return;
    fault<Unsupported>(
        core, flush.at,
        "unsupported: it polls GM for another core, and cores take turns here only at a wait; "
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
