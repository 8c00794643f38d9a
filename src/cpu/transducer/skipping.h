// Which cells the joiner's backward pass leaves out.
#pragma once

#include "cpu/transducer/jobs.h"

namespace wavetile::cpu {

/// One utterance whose cells hold their rows' gradients.
struct UtteranceGradients {
  const Utterance& utterance;
  const Arcs* posteriors;  ///< For each real cell, with FastEmit applied.
  SavedCells cells;
};

/// Zeroes the gradient of each cell whose occupancy is below `skip_below`, as in Passes.
void skip_cells(const UtteranceGradients& gradients, std::optional<double> skip_below, float clamp);

}  // namespace wavetile::cpu
