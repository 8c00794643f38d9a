// Every core of a block runs the whole kernel, and skips the instructions of the other kind of
// core.
#pragma once

#include "machine/core.h"

namespace wavetile::sim {

/// Ends a probe (machine/grid.h).
struct CubeWorkFound {};

/// These return false if the instruction is to be skipped.
bool runs_on_vector_core(const Instruction& at);
bool runs_on_cube_core(const Instruction& at);

/// The kernel does something that takes both kinds of core.
void require_mixed_kernel(const Instruction& at);

}  // namespace wavetile::sim
