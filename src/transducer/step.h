#pragma once

#include "core/arithmetic.h"

namespace wavetile::transducer {

/// One kind of arc. From each node (t, u) it leads to (t + frames, u + labels). A path starts at
/// (0, 0) and ends at exactly (T, U), and no arc leaves a place with t = T.
struct Step {
  Index frames;  ///< Not negative.
  Index labels;  ///< 0 or 1, and not 0 if `frames` is.
};

/// Equal paths add their arcs in different orders, so a tie is as wide as those roundings.
constexpr double least_tied_weight(double best, Index most_arcs) {
  return best - static_cast<double>(most_arcs) * 0x1p-52 * (best < 0 ? -best : best);
}

}  // namespace wavetile::transducer
