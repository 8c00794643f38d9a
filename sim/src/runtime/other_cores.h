#pragma once

#include <functional>

#include "machine/grid.h"

namespace wavetile::sim {

/// Throws Unsupported if the kernel has code for the kind of core that `launch` has not run.
/// `fault` is what has ended the launch, or null.
void require_no_code_was_skipped(const Grid& launch, const std::function<void()>& kernel,
                                 const Fault* fault);

}  // namespace wavetile::sim
