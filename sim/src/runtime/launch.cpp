// A launch from start to end, and the checks that need all of it.
#include "runtime/launch.h"

#include <utility>

#include "checks/findings.h"
#include "checks/unwritten_memory.h"
#include "machine/supervisor.h"
#include "runtime/round_robin.h"
#include "timing/timeline.h"

namespace wavetile::sim {
namespace {

constexpr std::uint32_t max_blocks = 65535;

/// Throws Unsupported if the kernel has code for the kind of core that `launch` has not run.
/// checks/core_kinds.h describes the probe.
void require_no_code_was_skipped(const Grid& launch, const std::function<void()>& kernel) {
  const std::optional<KernelType>& declared = launch.declared_type;
  if (declared == KernelType::vector_only || declared == KernelType::vector_with_barrier) return;
  if (const std::optional<Site>& site = launch.cube_code) {
    throw Unsupported(std::vector{finding_at("unsupported", *site,
                                             text(site->file, ':', site->line,
                                                  ": unsupported: this is compiled only for a cube "
                                                  "core, and the simulator does not run it"))});
  }
  if (!launch.has_asked_core_type || declared == KernelType::cube_only) return;
  const bool has_run_cubes = launch.type == KernelType::cube_only;
  Grid probe{
      launch.settings, launch.blocks, launch.workspace, launch.tiling_key,
      has_run_cubes ? declared.value_or(KernelType::cube_and_two_vectors) : KernelType::cube_only};
  probe.probed = &launch;
  try {
    run_cores(probe, kernel, nullptr);
  } catch (const Unsupported&) {
    throw;
  } catch (const Fault& fault) {
    if (!launch.has_both_kinds()) return;
    Finding finding = fault.findings().front();
    finding.check = "unsupported";
    finding.message = text("unsupported: the simulator cannot follow what the kernel's ",
                           has_run_cubes ? "vector" : "cube", " cores do: ", finding.message);
    throw Unsupported(std::vector{finding});
  }
}

/// The host reads the memory from GmAlloc unchecked, so this is the last chance to tell it.
void require_no_omissions_for_host(const Grid& grid) {
  for (const auto& [address, count] : grid.omitted_from_host) {
    const std::uint64_t first = device_bytes(address, count).first_unwritten(count);
    if (first == count || grid.settings.allows_unwritten || grid.in_workspace(address)) continue;
    const Omission* omission = find_allocation(address, 1)->omission_at(address + first);
    report(grid.settings, finding_at(name_of(Check::never_written),
                                     omission != nullptr ? omission->at.site : Site("", 0),
                                     "the launch leaves a result that was never written: " +
                                         checks::UnwrittenMemory::describe_gm(address + first)));
  }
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
  } catch (const Unsupported&) {
    require_no_code_was_skipped(grid, kernel);  // That names the code, which says more.
    throw;
  } catch (const Limit&) {
    throw;
  } catch (const Fault& fault) {
    // The fault may be only for lack of what the other kind of core would have done.
    require_no_code_was_skipped(grid, kernel);
    require_no_missing_orders(grid, fault.findings());
    throw;
  }
  require_no_code_was_skipped(grid, kernel);
  require_no_missing_orders(grid);
  require_no_omissions_for_host(grid);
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
