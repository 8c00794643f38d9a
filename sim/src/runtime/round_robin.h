#pragma once

#include <functional>

#include "machine/grid.h"

namespace wavetile::sim {

class Timeline;

/// Runs the cores of a launch one at a time, in order, each as far as its next wait for another.
/// That keeps every run, and so every fault, the same. `timeline` may be null.
void run_cores(Grid& grid, const std::function<void()>& kernel, Timeline* timeline);

}  // namespace wavetile::sim
