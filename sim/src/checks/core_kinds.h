// "unsupported": code for the kind of core that a launch does not run.
//
// A mixed kernel runs on its vector cores, and its cube cores only serve Matmul. If it asks which
// kind it is on, it is then run once more as the other kind, as a probe. A probe reports no faults
// and leaves GM as it was. If it does anything that another core could see, the kernel has code
// that was not run.
#pragma once

#include "checks/findings.h"
#include "machine/events.h"

namespace wavetile::sim::checks {

class CoreKinds {
 public:
  static void on(const Core& core, const event::ScalarStore& store) {
    const Grid* launch = core.grid.probed;
    on_effect(core, store.at,
              launch == nullptr ||
                  launch->footprint.written.first_within(store.address, store.address + 1));
  }
  static void on(const Core& core, const request::CrossCoreWaitFlag& wait) {
    on_flag(core, wait.at, true);
  }
  static void on(const Core& core, const request::CrossCoreSetFlag& set) {
    on_flag(core, set.at, set.mode != 2);
    if (set.mode == 2 && (!core.grid.type || core.grid.has_both_kinds()))
      fault<Unsupported>(core, set.at,
                         "unsupported: it signals a cube core, and those only serve Matmul here");
  }

  // On a cube core, the library skips these two.
  static void on(const Core& core, const request::DataCopyUbToGm& copy) {
    if (core.grid.probed != nullptr && !core.grid.is_cube_probe()) refuse(core, copy.at);
  }
  static void on(const Core& core, const request::Fill& fill) {
    if (core.grid.probed != nullptr && !core.grid.is_cube_probe()) refuse(core, fill.at);
  }

  // A cube core needs no place at a barrier here, but it must have come to as many.
  void on(const Core& core, const request::SyncAll& barrier) {
    if (!barrier.includes_cube_cores) return;
    ++joint_barriers_;
    core.grid.joint_barrier = barrier.at;
    if (core.grid.probed == nullptr) core.grid.joint_barriers = joint_barriers_;
  }
  void on(const Core& core, const event::KernelEnded& /*end*/) const {
    if (core.grid.is_cube_probe() && joint_barriers_ != core.grid.probed->joint_barriers)
      core.grid.has_missed_joint_barrier = true;
  }

  static void on(const Core& core, const event::MatmulInit& init) {
    if (core.grid.probed == nullptr) return on_effect(core, init.at, true);
    // From there on, the other kind of core serves the one that has run, or has nothing to do.
    if (init.at.name == std::string_view("REGIST_MATMUL_OBJ") ||
        has_run(*core.grid.probed, init.at))
      throw Core::Abandoned{};
    refuse(core, init.at);
  }

 private:
  static bool has_run(const Grid& launch, const Instruction& at) {
    return launch.effect_lines.contains({at.site.file, at.site.line});
  }

  /// `may_be_shared` is false for an effect that the launch itself has certainly not had.
  static void on_effect(const Core& core, const Instruction& at, bool may_be_shared) {
    const Grid* launch = core.grid.probed;
    if (launch == nullptr) {
      core.grid.effect_lines.insert({at.site.file, at.site.line});
    } else if (launch->has_both_kinds() || !may_be_shared || !has_run(*launch, at)) {
      // Without a declared type, a kernel has the other kind of core only for work of its own.
      refuse(core, at);
    }
  }

  static void on_flag(const Core& core, const Instruction& at, bool may_be_shared) {
    on_effect(core, at, may_be_shared);
    if (core.grid.type == KernelType::cube_only && core.grid.probed == nullptr)
      fault<Unsupported>(core, at, "unsupported: the simulator has no flags on a cube core");
  }

  [[noreturn]] static void refuse(const Core& core, const Instruction& at) {
    const bool is_cube = core.grid.is_cube_probe();
    throw Unsupported(std::vector{
        finding_at("unsupported", at.site,
                   text(at, ": unsupported: this runs on a ", is_cube ? "cube" : "vector",
                        " core, and the simulator runs only the ", is_cube ? "vector" : "cube",
                        " cores of this kernel"))});
  }

  std::uint64_t joint_barriers_ = 0;
};

}  // namespace wavetile::sim::checks
