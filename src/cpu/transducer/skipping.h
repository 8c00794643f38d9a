// Which cells the joiner's backward pass leaves out, by the rule of transducer/skipping.h.
#pragma once

#include "cpu/transducer/jobs.h"

namespace wavetile::cpu {

/// Cells of one utterance that hold their rows' gradients.
struct CellGradients {
  double budget(float clamp) const;
  /// Zeroes the gradient of each cell whose occupancy is below `skip_below`, as in Passes. The
  /// default skips as many as fit in the budget.
  void skip(std::optional<double> skip_below, double budget) const;

  double occupancy(Index cell) const { return posteriors[cell].blank + posteriors[cell].label; }

  Index count;
  const Arcs* posteriors;  ///< With FastEmit applied.
  SavedCells cells;
};

}  // namespace wavetile::cpu
