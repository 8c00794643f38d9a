#include "runtime/other_cores.h"

#include "checks/findings.h"
#include "machine/supervisor.h"
#include "runtime/round_robin.h"

namespace wavetile::sim {
namespace {

/// Runs the kernel as the kind of core that `launch` has not. checks/core_kinds.h says why.
/// Returns a SyncAll<false> that the two kinds do not both reach, if there is one.
std::optional<Instruction> probe_other_cores(const Grid& launch,
                                             const std::function<void()>& kernel) {
  const KernelType type = launch.type == KernelType::cube_only
                              ? launch.declared_type.value_or(KernelType::cube_and_two_vectors)
                              : KernelType::cube_only;
  Grid probe{launch.settings, launch.blocks, launch.workspace, launch.tiling_key, type};
  probe.probed = &launch;
  const auto end_probe = [](Grid* grid) {
    for (const auto& [byte, value] : grid->before_probe) *byte = value;
    if (supervisor != nullptr) supervisor->on_probe(false);
  };
  const std::unique_ptr<Grid, decltype(end_probe)> guard(&probe);
  if (supervisor != nullptr) supervisor->on_probe(true);
  run_cores(probe, kernel, nullptr);
  if (!probe.has_missed_joint_barrier) return std::nullopt;
  return launch.joint_barrier ? launch.joint_barrier : probe.joint_barrier;
}

}  // namespace

void require_no_code_was_skipped(const Grid& launch, const std::function<void()>& kernel,
                                 const Fault* fault) {
  const std::optional<KernelType>& declared = launch.declared_type;
  if (declared == KernelType::vector_only || declared == KernelType::vector_with_barrier) return;
  const auto refuse = [](const std::optional<Site>& site, const char* reason) {
    if (!site) return;
    throw Unsupported(std::vector{finding_at(
        "unsupported", *site, text(site->file, ':', site->line, ": unsupported: ", reason))});
  };
  refuse(launch.cube_code,
         "this is compiled only for a cube core, and the simulator does not run it");
  if (launch.type == KernelType::cube_only)
    refuse(launch.vector_code,
           "a cube core lacks this, and the simulator builds only for a vector core");
  if (!launch.has_asked_core_type || declared == KernelType::cube_only) return;
  std::optional<Instruction> missed;
  try {
    missed = probe_other_cores(launch, kernel);
  } catch (const Unsupported&) {
    throw;
  } catch (const Fault& of_probe) {
    if (fault != nullptr) return;
    Finding finding = of_probe.findings().front();
    finding.check = "unsupported";
    finding.message =
        "unsupported: the simulator cannot follow the kernel on its other kind of core: " +
        finding.message;
    throw Unsupported(std::vector{finding});
  }
  if (!missed || fault != nullptr) return;
  throw Fault(std::vector{finding_at("deadlock", missed->site,
                                     text(*missed,
                                          ": deadlock: SyncAll<false> is for the cube cores and "
                                          "the vector cores, and only one kind reaches it"))});
}

}  // namespace wavetile::sim
