#pragma once

#include "cuda/joiner/joiner.cuh"

namespace wavetile::cuda {

/// Makes the rows of the nodes that have a gradient again, and writes the `gradients`, which are on
/// the GPU. Every sum has a fixed order.
void differentiate(const Joiner& joiner, const Swept& swept, float clamp,
                   const JointGradients& gradients, Workspace& workspace);

}  // namespace wavetile::cuda
