// What makes a lattice RNN-T's: its two steps, and what its options do to their arcs. All of this
// is constexpr, so that GPU kernels can use it too.
#pragma once

#include <array>

#include "transducer/problem.h"
#include "transducer/step.h"

namespace wavetile::transducer {

/// A value, such as the log-probability, for each arc that leaves a node. Sums of thousands of them
/// need float64. A GPU loads both at once.
struct alignas(2 * sizeof(double)) Arcs {
  double blank;
  double label;
};

/// Where the score stage leaves the nodes' log-probabilities.
struct Scores {
  Arcs* tokens;
  double* durations;  ///< A run for each node, if there are any.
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

  /// What a label's arc in frame t weighs beyond its log-probability.
  constexpr double delay_bonus(const Utterance& utterance, Index t) const {
    return delay_penalty_ * (static_cast<double>(utterance.frames - 1 - 2 * t) / 2);
  }

  /// The same, for a sweep in which any arc could end a path. Only a blank may.
  constexpr double label_bonus(const Utterance& utterance, Index t) const {
    const bool would_end = t + label_frames_ == utterance.frames;
    return would_end ? impossible : delay_bonus(utterance, t);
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

/// A row's softmax is exp(logit - shift) inverse_sum.
struct Softmax {
  float shift;
  float inverse_sum;
  float others;  ///< The probability of the classes that no arc uses.
};

/// For logits that are log-probabilities already. Beside arcs of probability 0, it makes the
/// gradient minus the posteriors.
constexpr Softmax no_softmax() { return {0, 0, 1}; }

/// A row's gradient is exp(logit - shift) weight, but for the classes of its arcs. If the label is
/// the blank, `at_blank` is the one that counts.
struct RowGradient {
  float shift;
  float weight;
  float at_blank;
  float at_label;

  /// No entry is larger, since the other classes' are positive and cancel these two.
  constexpr float reach() const {
    return (at_blank < 0 ? -at_blank : at_blank) + (at_label < 0 ? -at_label : at_label);
  }
};

/// An arc's entry is the occupancy times its probability, less its posterior. For a confident model
/// those are nearly equal, so it is worked out from what each probability lacks of 1.
constexpr RowGradient row_gradient(const Softmax& softmax, const Arcs& probabilities,
                                   const Arcs& posteriors, bool label_is_blank) {
  const auto others = static_cast<double>(softmax.others);
  const double occupancy = posteriors.blank + posteriors.label;
  const auto weight = static_cast<float>(occupancy * static_cast<double>(softmax.inverse_sum));
  if (label_is_blank) return {softmax.shift, weight, static_cast<float>(-occupancy * others), 0};
  const double to_blank =
      posteriors.label * probabilities.blank - posteriors.blank * probabilities.label;
  return {softmax.shift, weight, static_cast<float>(to_blank - posteriors.blank * others),
          static_cast<float>(-to_blank - posteriors.label * others)};
}

/// A gradient below this rounds to zero in float16, or is flushed in the other types.
template <bool IsFloat16>
inline constexpr float negligible_gradient = IsFloat16 ? 0x1p-26F : 0x1p-126F;

}  // namespace wavetile::transducer
