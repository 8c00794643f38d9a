// The rule by which the joiner's backward pass leaves cells out by default. An utterance's
// allowance is a share of its gradient's size. Its threshold is the largest power of two such that
// the occupancies below it add up to no more than that. docs/joiner.md gives the bound that
// follows.
#pragma once

#include "transducer/cells.h"

namespace wavetile::transducer {

/// The thresholds' range. The gradient's size is summed over the cells above the highest, which are
/// few and hold nearly all of it. Missing some can only make the default more cautious.
inline constexpr int lowest_skip_exponent = -126;
inline constexpr int highest_skip_exponent = -8;
inline constexpr double highest_skip_below = 1.0 / (1 << -highest_skip_exponent);

/// What one such cell adds to the allowance.
constexpr double skip_allowance(const Cells& cells, Index cell, float clamp) {
  constexpr double unit_roundoff = 0x1p-24;  // Of float32.
  // A softmax's entries sum to zero, and of the tokens' only the arcs' can be negative. So this is
  // half their 1-norm, which is at most the cell's occupancy.
  const RowGradient& gradient = cells[cell].gradient;
  const float negative = (gradient.at_blank < 0 ? -gradient.at_blank : 0) +
                         (gradient.at_label < 0 ? -gradient.at_label : 0);
  const float of_tokens = clamp > 0 && clamp < negative ? clamp : negative;
  // With durations, a skipped cell loses that much from each of two softmaxes.
  const double softmaxes = cells.duration_count() > 0 ? 2 : 1;
  return unit_roundoff * static_cast<double>(of_tokens + cells.duration_norm(cell) / 2) / softmaxes;
}

}  // namespace wavetile::transducer
