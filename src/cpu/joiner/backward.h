#pragma once

#include "cpu/joiner/joiner.h"
#include "cpu/transducer/spread.h"

namespace wavetile::cpu {

/// Recomputes the rows of the cells that are not zero, spreads each one's gradient over it, and
/// takes that back through the joiner. `scales` is the upstream gradient of each utterance's cost.
void differentiate(Joiner& joiner, const ConstCells& cells, std::span<const float> scales,
                   const JointGradients& gradients);

}  // namespace wavetile::cpu
