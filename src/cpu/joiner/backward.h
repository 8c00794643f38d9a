#pragma once

#include "cpu/joiner/joiner.h"
#include "cpu/transducer/gradient.h"

namespace wavetile::cpu {

/// Recomputes the logits of the cells whose gradient is not zero, turns each row into its gradient,
/// and backpropagates that through the joiner. `scales` is the upstream gradient of each
/// utterance's cost.
void joiner_backward(Joiner& joiner, const ConstSavedCells& saved, std::span<const float> scales,
                     const JointGradients& gradients);

}  // namespace wavetile::cpu
