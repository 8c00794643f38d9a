// A launch from start to end, and the checks that need all of it.
#include "runtime/launch.h"

#include <utility>

#include "checks/findings.h"
#include "checks/unwritten_memory.h"
#include "instructions/kernel_type.h"
#include "machine/supervisor.h"
#include "runtime/round_robin.h"
#include "timing/timeline.h"

namespace wavetile::sim {
namespace {

constexpr std::uint32_t max_blocks = 65535;

/// Makes unwritten what the launch has left out of GM, and has not written in another way.
void settle_omissions(const Grid& grid) {
  grid.omitted.for_each_outside(
      grid.footprint.written, [&](std::uintptr_t begin, std::uintptr_t end) {
        const std::shared_ptr<Allocation> allocation = find_allocation(begin, 1);
        allocation->at(begin).mark(end - begin, false);
        poison_unwritten(allocation->at(begin), end - begin, grid.settings);
        // The host reads the memory from GmAlloc unchecked, so this is the last chance to tell it.
        if (!allocation->is_shared_with_host() || grid.settings.allows_unwritten ||
            grid.in_workspace(begin))
          return;
        const Omission* omission = allocation->omission_at(begin);
        report(grid.settings, Check::never_written,
               omission != nullptr ? omission->at.site : Site("", 0),
               "the launch leaves a result that was never written: " +
                   checks::UnwrittenMemory::describe_gm(begin));
      });
}

/// Without auto-sync, a launch has collected the orders that it lacks. They come before `later`.
void require_no_missing_orders(const Grid& grid, const std::vector<Finding>& later = {}) {
  std::vector<Finding> findings;
  for (const auto& [place, finding] : grid.missing_orders)
    allows(grid.settings, Check::missing_synchronisation) ? warn(finding)
                                                          : findings.push_back(finding);
  if (findings.empty()) return;
  findings.insert(findings.end(), later.begin(), later.end());
  throw Fault(findings);
}

/// Runs the kernel on cube cores alone, until one of them has work or all have ended.
bool probe_for_cube_work(const Grid& launch, const std::function<void()>& kernel) {
  Grid probe{launch.settings, launch.blocks, launch.workspace, launch.tiling_key,
             KernelType::cube_only};
  probe.is_probe = true;
  // This is the thread of the core that has asked.
  settings().should_stop = [&asker = Core::current()] { return asker.is_abandoned.load(); };
  try {
    run_cores(probe, kernel);
    return false;
  } catch (const CubeWorkFound&) {
    return true;
  } catch (const Fault& fault) {
    Finding finding = fault.findings().front();
    finding.check = "unsupported";
    finding.message =
        "unsupported: declare the kernel's type with KERNEL_TASK_TYPE_DEFAULT. A trial on cube "
        "cores ended in this: " +
        finding.message;
    throw Unsupported(std::vector{finding});
  }
}

void run_checked(Grid& grid, const std::function<void()>& kernel) {
  // The command infers the type from the compiled code.
  if (supervisor == nullptr) grid.has_cube_work = [&] { return probe_for_cube_work(grid, kernel); };
  try {
    run_cores(grid, kernel);
  } catch (const Limit&) {
    throw;
  } catch (const Fault& fault) {
    require_no_missing_orders(grid, fault.findings());
    throw;
  }
  require_no_missing_orders(grid);
  settle_omissions(grid);
}

}  // namespace

LaunchOutcome run_launch(std::uint32_t blocks, const std::function<void()>& kernel,
                         std::span<std::uint8_t> workspace, const LaunchDetails& details) try {
  if (blocks < 1 || blocks > max_blocks) {
    throw Fault(text("a launch has ", blocks, " blocks; it must have from 1 to ", max_blocks));
  }
  thread_local ModesByKind leftovers;
  Grid grid{settings(), blocks, workspace, details.tiling_key, details.type};
  grid.starts_blocks_together = details.starts_blocks_together;
  grid.inherited = std::exchange(leftovers, {});
  std::optional<Timeline> timeline;
  if (Trace::State* trace = active_trace()) grid.program = &timeline.emplace(*trace).program;
  const OpenMemory open;
  run_checked(grid, kernel);
  leftovers = grid.leftovers;
  if (timeline) timeline->finish(details);
  return {std::move(grid.footprint), grid.has_matched_key == false};
} catch (const Fault& fault) {
  if (supervisor != nullptr) supervisor->on_fault(fault);
  throw;
}

void launch(std::uint32_t blocks, const std::function<void()>& kernel,
            std::span<std::uint8_t> workspace, const LaunchDetails& details) {
  run_launch(blocks, kernel, workspace, details);
}

}  // namespace wavetile::sim
