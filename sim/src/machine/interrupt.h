// Lets the caller of a launch stop it, as Ctrl-C in Python does.
#pragma once

#include "wavetile/sim/simulator.h"

namespace wavetile::sim {

/// Throws a Fault if the caller wants to stop. Call it on the launching thread, whose settings hold
/// `should_stop`.
inline void stop_if_asked() {
  const auto& should_stop = settings().should_stop;
  if (should_stop && should_stop()) throw Fault("the launch was interrupted");
}

}  // namespace wavetile::sim
