// An instruction is for a kind of core that the kernel does not run on.
#pragma once

#include "checks/findings.h"
#include "machine/events.h"

namespace wavetile::sim::checks {

class CoreKinds {
 public:
  static void on(const Core& core, const event::NoCoreOfThatKind& skipped) {
    const auto& [kind, at] = skipped;
    if (core.grid.is_probe) return;
    if (!core.grid.is_type_declared) {
      unsupported(core, at, "the kernel was taken to have no ", kind,
                  " cores; declare its type with KERNEL_TASK_TYPE_DEFAULT");
    }
    if (core.enforces(Rule::own_kind_of_core))
      fault(core, at, "core kind: it is for a ", kind, " core, and the kernel has none");
    advise(core, "core-kind", at, "it does nothing, since the kernel has no ", kind, " cores");
  }
};

}  // namespace wavetile::sim::checks
