// The transducer's operators as their definitions read, in float64. The tests of every back end and
// the fuzzer compare with this. It shares no code with the kernels, and takes only the public
// options from the library.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "wavetile/wavetile.h"

namespace wavetile::reference {

using Index = std::int64_t;
using Values = std::vector<double>;

struct Transcript {
  Index frames;
  std::vector<Index> labels;
};

/// Takes the row-major values of the three index tensors.
std::vector<Transcript> read_transcripts(const Values& targets, const Values& logit_lengths,
                                         const Values& target_lengths);

/// One utterance's lattice, after forward-backward.
class Lattice {
 public:
  /// `logits` has a row for each cell, frame by frame, with no padding.
  Lattice(std::vector<Values> logits, Transcript transcript, RnntOptions options);

  const Transcript& transcript() const { return transcript_; }
  bool has_path() const;
  double cost() const { return -beta_[0]; }
  /// Of a cell's label arcs, whatever their durations.
  double label_posterior(Index t, Index u) const { return posterior(cell_at(t, u), true); }
  double label_log_prob(Index t, Index u) const {
    return log_probs_[cell_at(t, u)][transcript_.labels[u]];
  }
  /// The sum of a cell's arcs' posteriors, with FastEmit applied.
  double occupancy(Index t, Index u) const;
  /// The cost's gradient with respect to a cell's logits. It is zero beyond the lengths.
  Values gradient(Index t, Index u) const;
  /// The log-weight of the best path. If `label_frames` is given, only the paths that emit each
  /// label at its frame count.
  double viterbi(std::span<const double> label_frames = {}) const;

 private:
  struct Arc {
    Index to;
    double weight;
    bool is_label;
    std::optional<Index> duration_class;
  };

  Index width() const { return std::ssize(transcript_.labels) + 1; }
  Index cell_at(Index t, Index u) const { return t * width() + u; }
  Index tokens() const { return std::ssize(log_probs_[0]) - std::ssize(options_.durations); }
  Index blank() const { return options_.blank + (options_.blank < 0 ? tokens() : 0); }
  std::vector<Arc> arcs_from(Index cell) const;
  double posterior(Index cell, const Arc& arc) const;
  double posterior(Index cell, bool of_label) const;

  std::vector<Values> log_probs_;
  Transcript transcript_;
  RnntOptions options_;
  Values alpha_;  // These two have one more frame, where paths end.
  Values beta_;
};

/// The lattices of stored logits, given their row-major values and their padded or packed shape.
std::vector<Lattice> lattices_of(const Values& logits, const Dims& shape,
                                 const std::vector<Transcript>& transcripts,
                                 const RnntOptions& options);

/// A value for each element of encoder_out, predictor_out, weight and bias, in row-major order.
using JoinerTensors = std::array<Values, 4>;

struct Joiner {
  JoinerTensors inputs;  ///< An absent bias is given as zeros.
  Index frames;          ///< Axis 1 of encoder_out.
  Index positions;       ///< Axis 1 of predictor_out.
  Index features;
  /// `reduction` and `seed` are ignored, and so is the default rule for skipping cells.
  JointOptions options;
  /// The dropout mask, which is random and so an input. Without one, every feature is kept.
  std::function<bool(Index b, Index t, Index u, Index feature)> is_kept{};
};

/// The lattice of utterance b's logits.
Lattice lattice_of(const Joiner& joiner, Index b, const Transcript& transcript);

struct JoinerResults {
  Values costs;
  JoinerTensors gradients;
  /// How far a correct gradient may be from that. It is the sum of the bounds on the logits'
  /// gradient, carried back through the joiner, and of the terms of each cell that is so near
  /// `skip_below` that it may be skipped or not.
  JoinerTensors error_bounds;
};

/// `upstream` is the gradient of each utterance's cost.
JoinerResults joint_rnnt_loss(const Joiner& joiner, const std::vector<Transcript>& transcripts,
                              std::span<const double> upstream);

}  // namespace wavetile::reference
