// The default rule for which cells the joiner's backward pass skips. Each utterance has an error
// budget, which is a fraction of its gradient's 1-norm. Its threshold is the largest power of two
// such that the occupancies below it add up to no more than what the forward pass has left of the
// budget. docs/joiner-proof.md gives the bound that follows.
#pragma once

#include "transducer/saved_cells.h"

namespace wavetile::transducer {

/// The range of the thresholds. The gradient's norm is summed over the cells above the highest,
/// which are few and hold nearly all of it. Missing some can only make the default more cautious.
inline constexpr int lowest_skip_exponent = -126;
inline constexpr int highest_skip_exponent = -8;
inline constexpr double highest_skip_below = 1.0 / (1 << -highest_skip_exponent);

/// What a cell whose occupancy is at least `highest_skip_below` adds to the error budget.
/// `gradient` is its tokens', and its durations' is in `cells`.
constexpr double skip_budget(const RowGradient& gradient, const SavedCells& cells, Index cell,
                             float clamp) {
  constexpr double unit_roundoff = 0x1p-24;  // Of float32.
  // A softmax's entries sum to zero, and of the tokens' only the arcs' can be negative. So this is
  // half their 1-norm, which is at most the cell's occupancy.
  const float negative = (gradient.at_blank < 0 ? -gradient.at_blank : 0) +
                         (gradient.at_label < 0 ? -gradient.at_label : 0);
  const float of_tokens = clamp > 0 && clamp < negative ? clamp : negative;
  // With durations, a skipped cell loses that much from each of two softmaxes.
  const double softmaxes = cells.duration_count() > 0 ? 2 : 1;
  return unit_roundoff * static_cast<double>(of_tokens + cells.duration_norm(cell) / 2) / softmaxes;
}

}  // namespace wavetile::transducer
