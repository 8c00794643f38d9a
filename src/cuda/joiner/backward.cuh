#pragma once

#include "cuda/joiner/joiner.cuh"

namespace wavetile::cuda {

/// Recomputes the logits of the cells that have a gradient, and writes the `gradients`, which are
/// on the GPU. Every sum has a fixed order.
void joiner_backward(const Joiner& joiner, const SavedForward& saved, float clamp,
                     const JointGradients& gradients, Workspace& workspace);

}  // namespace wavetile::cuda
