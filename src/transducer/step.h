// What the CPU's and the GPU's lattice passes share. A step says how many frames and labels one
// kind of arc consumes. A path starts at (0, 0) and ends at exactly (T, U), and no arc leaves a
// cell with t = T.
#pragma once

#include <algorithm>
#include <limits>
#include <span>

#include "transducer/problem.h"
#include "wavetile/lattice_loss.h"

namespace wavetile::transducer {

using Step = LatticeStep;

/// The log-weight of an arc that is not there.
inline constexpr double impossible = -std::numeric_limits<double>::infinity();

/// Cell (t, u) is on diagonal t + skew u, so that every arc leads to a later diagonal. If every
/// step consumes a frame, the skew is 0 and the diagonals are the frames.
inline Index skew_of(std::span<const Step> steps) {
  return std::ranges::count(steps, 0, &Step::frames) > 0 ? 1 : 0;
}

/// Whether the arc from cell (t, u) leads to a real cell, or to the end.
constexpr bool stays_inside(const Step& step, const Utterance& utterance, Index t, Index u) {
  return t + step.frames < utterance.frames
             ? u + step.labels <= utterance.labels
             : t + step.frames == utterance.frames && u + step.labels == utterance.labels;
}

/// The frame after the last one of a label that is emitted in frame t.
constexpr Index end_of_label(Index t, const Step& step) {
  return t + (step.frames > 0 ? step.frames : 1);
}

/// The lowest weight that counts as tied with `best`. Equally likely paths add their arcs in
/// different orders, so their sums may differ by a rounding for each arc.
constexpr double least_tied_weight(double best, Index most_arcs) {
  return best - static_cast<double>(most_arcs) * 0x1p-52 * (best < 0 ? -best : best);
}

/// Viterbi's backtrace. Calls `visit(t, u, step)` with each arc of the best path, from the last to
/// the first, and the cell that it leaves. Where paths tie, the arc of the earlier step comes
/// later. There must be a path. `through(t, u, step)` is the weight of the best one that ends with
/// that arc.
template <class Steps, class Through, class Visit>
constexpr void viterbi_backtrace(const Utterance& utterance, const Steps& steps,
                                 const Through& through, const Visit& visit) {
  const auto step_at = [&](Index step) { return steps[static_cast<std::size_t>(step)]; };
  for (Index t = utterance.frames, u = utterance.labels; t > 0 || u > 0;) {
    const auto arriving = [&](Index step) {
      const Index from_t = t - step_at(step).frames;
      const Index from_u = u - step_at(step).labels;
      const bool is_real = from_t >= 0 && from_t < utterance.frames && from_u >= 0;
      return is_real ? through(from_t, from_u, step) : impossible;
    };
    double best = impossible;
    for (Index step = 0; step < static_cast<Index>(steps.size()); ++step) {
      best = std::max(best, arriving(step));
    }
    Index step = 0;
    while (arriving(step) < least_tied_weight(best, t + u)) ++step;
    t -= step_at(step).frames;
    u -= step_at(step).labels;
    visit(t, u, step);
  }
}

}  // namespace wavetile::transducer
