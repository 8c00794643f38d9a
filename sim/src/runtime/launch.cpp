// A launch from start to end, and the checks that need all of it.
#include "runtime/launch.h"

#include <utility>

#include "checks/findings.h"
#include "checks/unwritten_memory.h"
#include "machine/supervisor.h"
#include "runtime/other_cores.h"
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
        report(grid.settings, finding_at(name_of(Check::never_written),
                                         omission != nullptr ? omission->at.site : Site("", 0),
                                         "the launch leaves a result that was never written: " +
                                             checks::UnwrittenMemory::describe_gm(begin)));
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

void run_checked(Grid& grid, const std::function<void()>& kernel, Timeline* timeline) {
  try {
    run_cores(grid, kernel, timeline);
  } catch (const Limit&) {
    throw;
  } catch (const Fault& fault) {
    // These can be only for lack of what the other kind of core would have done.
    if (is_among<std::string_view>(fault.findings().front().check,
                                   {"deadlock", "never-written", "unsupported"}))
      require_no_code_was_skipped(grid, kernel, &fault);
    require_no_missing_orders(grid, fault.findings());
    throw;
  }
  require_no_code_was_skipped(grid, kernel, nullptr);
  require_no_missing_orders(grid);
  settle_omissions(grid);
}

}  // namespace

LaunchOutcome run_launch(std::uint32_t blocks, const std::function<void()>& kernel,
                         std::span<std::uint8_t> workspace, const LaunchDetails& details) try {
  if (blocks < 1 || blocks > max_blocks) {
    throw Fault(text("a launch has ", blocks, " blocks; it must have from 1 to ", max_blocks));
  }
  thread_local Modes leftovers;
  Grid grid{settings(), blocks, workspace, details.tiling_key, details.type};
  grid.starts_blocks_together = details.starts_blocks_together;
  grid.inherited = std::exchange(leftovers, {});
  std::optional<Timeline> timeline;
  if (Trace::State* trace = active_trace()) grid.program = &timeline.emplace(*trace).program;
  const OpenMemory open;
  run_checked(grid, kernel, timeline ? &*timeline : nullptr);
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
