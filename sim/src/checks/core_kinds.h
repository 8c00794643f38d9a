// "unsupported": code for the kind of core that a launch does not run.
//
// A mixed kernel runs on its vector cores, and its cube cores only serve Matmul. If it asks which
// kind it is on, it is then run once more as the other kind, as a probe. A probe reports no faults
// and stores nothing. It ends at the first thing that another core could see, and unless that is in
// code that both kinds share, the kernel has code that was not run.
#pragma once

#include "checks/findings.h"
#include "machine/events.h"

namespace wavetile::sim::checks {

class CoreKinds {
 public:
  static void on(const Core& core, const event::ScalarStore& store) { on_effect(core, store.at); }
  static void on(const Core& core, const request::CrossCoreWaitFlag& wait) {
    on_flag(core, wait.at);
  }
  static void on(const Core& core, const request::CrossCoreSetFlag& set) {
    on_flag(core, set.at);
    const std::optional<KernelType>& type = core.grid.type;
    if (set.mode == 2 && (!type || core.grid.has_both_kinds()))
      fault<Unsupported>(core, set.at,
                         "unsupported: it signals a cube core, and those only serve Matmul here");
  }

  // On a cube core, the library skips these two.
  static void on(const Core& core, const request::DataCopyUbToGm& copy) {
    if (!core.grid.is_cube_probe()) on_effect(core, copy.at);
  }
  static void on(const Core& core, const request::Fill& fill) {
    if (!core.grid.is_cube_probe()) on_effect(core, fill.at);
  }

  static void on(const Core& core, const event::MatmulInit& init) {
    if (core.grid.probed == nullptr) return on_effect(core, init.at);
    // From there on, the other kind of core serves the one that has run, or has nothing to do.
    if (has_run(*core.grid.probed, init.at)) throw Core::Abandoned{};
    refuse(core, init.at);
  }

 private:
  static bool has_run(const Grid& launch, const Instruction& at) {
    return launch.effect_lines.contains({at.site.file, at.site.line});
  }

  static void on_effect(const Core& core, const Instruction& at) {
    const Grid* launch = core.grid.probed;
    if (launch == nullptr) {
      core.grid.effect_lines.insert({at.site.file, at.site.line});
      return;
    }
    // Without a declared type, a kernel has the other kind of core only if it has work for that.
    if (!launch->has_both_kinds() && has_run(*launch, at)) throw Core::Abandoned{};
    refuse(core, at);
  }

  static void on_flag(const Core& core, const Instruction& at) {
    on_effect(core, at);
    if (core.grid.type == KernelType::cube_only)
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
};

}  // namespace wavetile::sim::checks
