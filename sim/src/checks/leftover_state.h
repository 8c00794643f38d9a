// "leftover state": an instruction depends on a mode that an earlier kernel left in the core.
#pragma once

#include "checks/findings.h"
#include "machine/events.h"

namespace wavetile::sim::checks {

class LeftoverState {
 public:
  static void on(const Core& core, const request::DataCopyToGm& copy) {
    require_unset(core, core.registers.inherited.atomic, "this copy would be atomic", copy.at);
  }
  static void on(const Core& core, const request::Fixpipe& store) {
    if (std::holds_alternative<Global>(store.dst))
      require_unset(core, core.registers.inherited.atomic, "this copy would be atomic", store.at);
  }
  static void on(const Core& core, const request::Fill& fill) {
    require_unset(core, core.registers.inherited.atomic, "this fill would be atomic", fill.at);
  }

  static void on(const Core& core, const event::RepeatsStart& start) {
    const Modes& inherited = core.registers.inherited;
    if (start.extent.is_count()) return;
    require_unset(core, inherited.counter_mode, "this mask would be taken as a count", start.at);
    if (start.extent.form == Extent::Form::mask_register)
      require_unset(core, inherited.mask, "this would use that kernel's mask", start.at);
  }

 private:
  static void require_unset(const Core& core, const std::optional<Instruction>& setter,
                            const char* effect, const Instruction& at) {
    if (!setter) return;
    report(core, Check::leftover_state, at, "leftover state: an earlier kernel did not undo ",
           *setter, ", so ", effect, "; start with a TPipe or InitSocState");
  }
};

}  // namespace wavetile::sim::checks
