// Which cells the joiner's backward pass leaves out.
#pragma once

#include "cpu/transducer/jobs.h"

namespace wavetile::cpu {

/// One utterance whose cells hold their rows' gradients.
struct Settled {
  const Utterance& utterance;
  const Arcs* posteriors;  ///< By node, as the gradient weighs them.
  Cells cells;
};

/// Zeroes the gradient of each node whose occupancy is below `skip_below`, as in Passes.
void skip_nodes(const Settled& settled, std::optional<double> skip_below, float clamp);

}  // namespace wavetile::cpu
