// What makes a lattice RNN-T's: its two steps, and what its options do to their arcs. All of this
// is constexpr, so that GPU kernels can use it too.
#pragma once

#include <array>

#include "transducer/problem.h"
#include "transducer/step.h"

namespace wavetile::transducer {

/// A value, such as the log-probability, for each arc that leaves a cell. Sums of thousands of them
/// need float64. A GPU loads both at once.
struct alignas(2 * sizeof(double)) Arcs {
  double blank;
  double label;
};

/// The output of the log-probability stage, for each cell.
struct LogProbs {
  constexpr LogProbs from(Index cell, Index duration_count) const {
    return {tokens + cell, durations + cell * duration_count};
  }

  Arcs* tokens;
  double* durations;  ///< For TDT, each cell's log-probability of each duration.
};

class Rnnt {
 public:
  /// Indices in `steps()`.
  static constexpr Index blank_arc = 0;
  static constexpr Index label_arc = 1;

  constexpr explicit Rnnt(const RnntOptions& options)
      : label_frames_(options.one_sym_per_frame ? 1 : 0),
        delay_penalty_(options.delay_penalty > 0 ? options.delay_penalty : 0),
        fastemit_scale_(1 + options.fastemit_lambda) {}

  constexpr std::array<Step, 2> steps() const { return {{{1, 0}, {label_frames_, 1}}}; }

  /// What the delay penalty adds to the log-probability of a label's arc in frame t.
  constexpr double delay_bonus(const Utterance& utterance, Index t) const {
    return delay_penalty_ * (static_cast<double>(utterance.frames - 1 - 2 * t) / 2);
  }

  /// The same, but -inf for a label's arc that would end the path. The lattice pass lets any arc
  /// end one, whereas in RNN-T only a blank may.
  constexpr double label_bonus(const Utterance& utterance, Index t) const {
    const bool would_end = t + label_frames_ == utterance.frames;
    return would_end ? impossible : delay_bonus(utterance, t);
  }

  /// Applies FastEmit, which scales the label's posterior in the gradient.
  constexpr Arcs with_fastemit(const Arcs& posteriors) const {
    return {posteriors.blank, fastemit_scale_ * posteriors.label};
  }

 private:
  Index label_frames_;
  double delay_penalty_;
  double fastemit_scale_;
};

/// A row's softmax is exp(logit - shift) inverse_sum.
struct Softmax {
  float shift;
  float inverse_sum;
  float others;  ///< The probability of the classes that no arc uses.
};

/// For logits that are already log-probabilities. Given this and arcs of probability 0,
/// `row_gradient` returns minus the posteriors.
constexpr Softmax no_softmax() { return {0, 0, 1}; }

/// A row's gradient is exp(logit - shift) weight, except at the classes of its two arcs. If the
/// label is the blank, `at_blank` is the one that counts.
struct RowGradient {
  float shift;
  float weight;
  float at_blank;
  float at_label;

  /// No entry is larger in magnitude, since the other classes' entries are positive and the whole
  /// row sums to zero.
  constexpr float max_magnitude() const {
    return (at_blank < 0 ? -at_blank : at_blank) + (at_label < 0 ? -at_label : at_label);
  }
};

/// The gradient at an arc's own class is the cell's occupancy times the arc's probability, less its
/// posterior. For a confident model those are nearly equal, so it is computed from 1 - probability,
/// which is the sum of the other classes' probabilities.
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
