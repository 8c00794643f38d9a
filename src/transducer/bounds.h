// Which cells the joiner's forward pass scores, and when it has scored enough. To *score* a cell is
// to compute its whole row of logits.
//
// The softmax over only the blank and the next label is an upper bound on a cell's arcs, and costs
// two dot products. A lattice pass over those bounds limits the weight of all the paths through a
// cell. Each round scores the cells where that weight is large. The loss is then taken over the
// paths that cross only scored cells, once the rest are proven too light to matter.
// docs/joiner-proof.md has the proof. Every back end follows the rule in this file.
#pragma once

#include <cmath>

#include "transducer/problem.h"
#include "transducer/rnnt.h"

#ifdef __CUDACC__
#define WAVETILE_HOST_DEVICE __host__ __device__
#else
#define WAVETILE_HOST_DEVICE
#endif

namespace wavetile::transducer {

/// The bounds compute each activation once more, which slows an untrained model with this many
/// tokens by 5%. With fewer that grows, and a trained model gains less.
inline constexpr std::int32_t min_bounded_tokens = 128;

constexpr bool uses_bounds(Index tokens, std::optional<double> skip_below) {
  return tokens >= min_bounded_tokens && !(skip_below && *skip_below == 0);
}

/// The classes that a bound reads, in the order that every back end keeps them. The durations
/// follow.
inline constexpr Index label_logit = 0;
inline constexpr Index blank_logit = 1;
inline constexpr Index token_logits = 2;

/// The class of one of those logits. The blank stands in for a label that the cell lacks, and for
/// any logit after the last.
constexpr Index class_of(Index logit, std::int32_t label, Index blank, const Geometry& geometry) {
  if (logit == label_logit && label != no_label) return label;
  const bool is_duration = logit >= token_logits && logit < token_logits + geometry.durations;
  return is_duration ? geometry.classes + logit - token_logits : blank;
}

/// How far a bound's logit may lie from the one that scoring the cell would give. The two are added
/// up in different orders. By Cauchy-Schwarz, the magnitudes of the terms sum to at most the hidden
/// values' 2-norm times the weights'.
struct LogitError {
  /// `row_norm` is the largest 2-norm of a row of the weight, and `bias` the largest bias. Each is
  /// NaN if any of its values is.
  constexpr LogitError(Index features, float row_norm, float bias)
      : relative(static_cast<float>(features + other_roundings) * 0x1p-23F),
        per_hidden_norm(relative * row_norm),
        largest_hidden_norm((largest_logit - (bias < 0 ? 0 : bias)) /
                            (row_norm < 1 ? 1 : row_norm)) {}

  /// A bound never sees the other classes, so it would miss one that is NaN or overflows. If this
  /// is false of any cell, its whole utterance is scored. `Norm` is float, or a vector of them.
  template <class Norm>
  [[gnu::always_inline]] constexpr auto holds_for(Norm hidden_norm) const {
    return hidden_norm < Norm(largest_hidden_norm);
  }

  /// The error is at most `relative` |logit| + `per_hidden_norm` hidden_norm.
  float relative;
  float per_hidden_norm;
  float largest_hidden_norm;

 private:
  /// Those of the activation, the dropout, the bias and the bound's own softmax.
  static constexpr Index other_roundings = 32;
  /// Float16 overflows at twice this, and the error would be several nats.
  static constexpr float largest_logit = 0x1p15F;
};

/// Two log-weights of a set of paths, or two thresholds for those.
struct PathWeights {
  double sum;
  double best;  ///< Of the heaviest path. It is read only for an alignment.
};

/// One utterance's rounds. A round is `next_thresholds`, `leave_out`, the scoring, and `review`.
class CellSearch {
 public:
  constexpr CellSearch(const Utterance& utterance, double fastemit_lambda, bool for_alignment)
      : cells_(static_cast<double>(utterance.real_cells())),
        longest_path_(static_cast<double>(utterance.frames + utterance.labels)),
        occupancy_per_share_(2 * longest_path_ * (1 + fastemit_lambda)),
        for_alignment_(for_alignment) {}

  /// From here on, every cell is to be scored.
  constexpr void give_up() { has_given_up_ = true; }
  constexpr bool has_given_up() const { return has_given_up_; }

  /// Starts a round, or gives up. `bounded` is of all the paths, with bounds on the arcs of the
  /// cells that are not scored. A cell is to be scored if the paths through it reach either
  /// threshold.
  WAVETILE_HOST_DEVICE PathWeights next_thresholds(const PathWeights& bounded) {
    // With no whole path scored, the gap says nothing. A sum that was rounded upwards at every step
    // of a long utterance can put the first thresholds above the cells in its middle.
    const bool is_hopeless =
        scored_.sum > impossible && bounded.sum - scored_.sum > hopeless_gap * longest_path_;
    if (round_ == max_rounds || is_hopeless || !(bounded.sum > lightest_sum)) give_up();
    // The weights fall off steeply on each side of the likely paths, so only about one cell for
    // each step lies near the threshold. If that has proved wrong, every cell is assumed to.
    const double enough = allowed_ - log(2 * (has_aimed_at_proof_ ? cells_ : longest_path_));
    // While the bounds are far above what has been scored, that is too light to measure against.
    const double depth = round_ == 0 ? first_depth : second_depth * (1 << (round_ - 1));
    has_aimed_at_proof_ |= enough >= bounded.sum - depth;
    ++round_;
    thresholds_ = {fmax(enough, bounded.sum - depth),
                   for_alignment_ ? fmax(least_rival(), bounded.best - depth) : -impossible};
    return thresholds_;
  }

  /// Takes the summed weight through the cells that stay unscored, divided by the threshold's. That
  /// stays an upper bound, since scoring other cells can only lower it.
  WAVETILE_HOST_DEVICE void leave_out(double weight) {
    constexpr double underflowed = 0x1p-1000;  // What each cell's term may have lost.
    left_out_ = thresholds_.sum + log(weight + cells_ * underflowed);
  }

  /// Returns true if enough has been scored. `scored` is of the paths that cross only scored cells,
  /// and `budget` is the sum of their cells' `skip_budget`.
  WAVETILE_HOST_DEVICE bool review(const PathWeights& scored, double budget) {
    scored_ = scored;
    const double for_gradient = fmax(budget / 2 / occupancy_per_share_, least_share);
    const double for_loss = 0x1p-25 * fmax(fabs(scored.sum), least_loss);
    allowed_ =
        scored.sum > impossible ? scored.sum + log(fmin(for_gradient, for_loss)) : impossible;
    return has_given_up_ || (scored.sum > impossible && left_out_ <= allowed_ &&
                             (!for_alignment_ || thresholds_.best <= least_rival()));
  }

  /// The part of the budget that the cells which were left out have used. It is at most half, and
  /// the backward pass may skip cells with the rest.
  WAVETILE_HOST_DEVICE double spent_budget() const {
    return has_given_up_ ? 0 : occupancy_per_share_ * exp(left_out_ - scored_.sum);
  }

 private:
  /// How far below the bounded sum the first threshold lies, in nats. The first round cannot know
  /// how much is enough, so it stops short of that. On real speech, this scored the fewest cells.
  static constexpr double first_depth = 18;
  /// The proof usually needs about 30. This doubles with each further round.
  static constexpr double second_depth = 45;
  static constexpr int max_rounds = 6;
  /// In nats for each step of a path. With an untrained model, scoring a cell only moves the
  /// weight to its neighbours, whose bounds are too high by log(V / 2), which is over 4.
  static constexpr double hopeless_gap = 3;
  /// Below this a sum in float32 may have overflowed, or there is no path.
  static constexpr double lightest_sum = -0x1p100;
  /// A smaller share changes no gradient that float32 can hold.
  static constexpr double least_share = 0x1p-190;
  /// The lattice pass's own error is larger than this.
  static constexpr double least_loss = 0x1p-40;

  /// A path that is lighter than this cannot be the best, nor tie with it.
  WAVETILE_HOST_DEVICE double least_rival() const {
    return scored_.best - 0x1p-20 * (1 + fabs(scored_.best));
  }

  double cells_;
  double longest_path_;
  /// Leaving out a share s of the paths changes the gradient no more than skipping cells whose
  /// occupancies add up to s times this.
  double occupancy_per_share_;
  PathWeights thresholds_{};
  PathWeights scored_{impossible, impossible};
  double allowed_ = impossible;  ///< The log-weight that may be left out.
  double left_out_ = -impossible;
  int round_ = 0;
  bool for_alignment_;
  bool has_aimed_at_proof_ = false;
  bool has_given_up_ = false;
};

}  // namespace wavetile::transducer
