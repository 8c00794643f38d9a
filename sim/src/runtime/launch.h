#pragma once

#include "machine/footprint.h"
#include "wavetile/sim/simulator.h"

namespace wavetile::sim {

/// What a launch has done, for the checks that the host's side makes.
struct LaunchOutcome {
  Footprint footprint;
  bool has_no_code_for_key;  ///< The kernel tested TILING_KEY_IS, and that was never true.
};

/// The same as `launch`.
LaunchOutcome run_launch(std::uint32_t blocks, const std::function<void()>& kernel,
                         std::span<std::uint8_t> workspace, const LaunchDetails& details);

}  // namespace wavetile::sim
