#pragma once

#include <functional>

#include "machine/grid.h"

namespace wavetile::sim {

/// Runs the cores of a launch one at a time, in order, each as far as its next wait for another.
/// That keeps every run, and so every fault, the same.
void run_cores(Grid& grid, const std::function<void()>& kernel);

}  // namespace wavetile::sim
