// What makes a lattice RNN-T's: its two steps, and what its options do to their arcs. All of this
// is constexpr, so that GPU kernels can use it too.
#pragma once

#include <array>
#include <limits>

#include "transducer/problem.h"
#include "transducer/step.h"

namespace wavetile::transducer {

/// The log-probabilities, or the posteriors, of the arcs that leave a node. Sums of thousands of
/// them need float64. A GPU loads both at once.
struct alignas(2 * sizeof(double)) Arcs {
  double blank;
  double label;
};

class Rnnt {
 public:
  /// Places in `steps()`.
  static constexpr Index blank_arc = 0;
  static constexpr Index label_arc = 1;

  constexpr explicit Rnnt(const RnntOptions& options)
      : label_frames_(options.one_sym_per_frame ? 1 : 0),
        delay_penalty_(options.delay_penalty > 0 ? options.delay_penalty : 0),
        label_emphasis_(1 + options.fastemit_lambda) {}

  constexpr std::array<Step, 2> steps() const { return {{{1, 0}, {label_frames_, 1}}}; }

  /// What a label's arc in frame t weighs beyond its log-probability. Only a blank may end a path.
  constexpr double label_bonus(const Utterance& utterance, Index t) const {
    if (t + label_frames_ == utterance.frames) return -std::numeric_limits<double>::infinity();
    return delay_penalty_ * (static_cast<double>(utterance.frames - 1 - 2 * t) / 2);
  }

  /// The posteriors as the gradient weighs them, which is FastEmit's doing.
  constexpr Arcs for_gradient(const Arcs& posteriors) const {
    return {posteriors.blank, label_emphasis_ * posteriors.label};
  }

 private:
  Index label_frames_;
  double delay_penalty_;
  double label_emphasis_;
};

/// What the gradient needs of a cell. Its softmax is exp(logit - shift) * inverse_sum.
struct LatticeCell {
  float shift;
  float inverse_sum;
  float blank_posterior;
  float label_posterior;
};
static_assert(sizeof(LatticeCell) == rnnt_lattice_width * sizeof(float));

/// A gradient below this rounds to zero in float16, or is flushed in the other types.
template <bool IsFloat16>
inline constexpr float negligible_gradient = IsFloat16 ? 0x1p-26F : 0x1p-126F;

}  // namespace wavetile::transducer
