#pragma once

#include "cpu/by_type.h"
#include "transducer/batch.h"
#include "transducer/bounds.h"
#include "transducer/saved_cells.h"

namespace wavetile::cpu {

using transducer::Arcs;
using transducer::Batch;
using transducer::Cell;
using transducer::ConstSavedCells;
using transducer::impossible;
using transducer::LogProbs;
using transducer::no_label;
using transducer::Place;
using transducer::RowGradient;
using transducer::SavedCells;
using transducer::Step;
using transducer::Utterance;

// ---- Log-probabilities

/// Contiguous rows of logits, and the log-probabilities of the two arcs that leave each.
struct RowBlock {
  // Enough rows to fill the widest vectors several times, in a small part of the first-level cache.
  static constexpr Index capacity = 64;

  Index count;
  Index classes;  ///< These two are as in Geometry.
  Index durations;
  std::int32_t blank;
  bool fused_log_softmax;
  const void* rows[capacity];
  std::int32_t labels[capacity];

  // If a logit that the result depends on is NaN or +inf, so is at least one of these two.
  double blank_arc[capacity];
  double label_arc[capacity];
  double* duration_log_probs;  ///< Each row's in turn.
  float shift[capacity];
  double others[capacity];  ///< The sum of exp(logit - shift) over the classes that no arc uses.
  float inverse_sum[capacity];  ///< These two are as in Softmax.
  float others_share[capacity];
};

using LogProbsKernel = void (*)(RowBlock&);

/// The running softmax of a row whose float32 logits arrive in parts.
struct PartialSoftmax {
  double others = 0;  ///< As in RowBlock, for the shift that `max_logit` needs.
  float max_logit = static_cast<float>(impossible);
  float shift = 0;
  float blank_logit = static_cast<float>(impossible);
  float label_logit = static_cast<float>(impossible);
};

/// `blank` and `label` count from the part's first class, and may lie outside it.
struct RowPart {
  const float* logits;
  Index classes;
  std::int32_t blank;
  std::int32_t label;
};

// ---- The lattice pass: forward-backward or Viterbi

/// Cells that no arc joins to each other, so that they can be computed together. They have the
/// positions u in [first, last], and are stored at `origin + u`.
struct Diagonal {
  Index origin;
  Index first;
  Index last;
};

/// A step, counted in diagonals and positions.
struct DiagonalStep {
  Index diagonals;  ///< At least 1.
  Index positions;
};

/// The lattice pass works in whole vectors, so each array has this many spare values at both ends.
inline constexpr Index lattice_margin = 32;

template <class Real>
struct BasicLatticeJob {
  /// Paths start at position 0 of the first diagonal. The last has a single cell, where they end,
  /// and no arcs leave it.
  const Diagonal* diagonals;
  Index last_diagonal;
  const DiagonalStep* steps;
  Index step_count;
  /// For each step, an array of the log-weights of its arcs, by the cell that they leave.
  Real* arcs;
  Index arc_pitch;
  /// Each cell's alpha, or its Viterbi score. The backward recursion replaces alpha with beta.
  Real* values;
};

using LatticeJob = BasicLatticeJob<double>;

// ---- Upper bounds

/// The logits that bound some consecutive frames of one position.
struct BoundJob {
  static constexpr Index capacity = 64;

  Index count;
  Index durations;
  /// False if there is no label, or it is the blank. Both tokens' bounds are then 1.
  bool has_own_label;
  transducer::LogitError error;
  const float* hidden_norms;
  /// A row for each class that a bound reads, `logit_pitch` apart.
  const float* logits;
  Index logit_pitch;
  /// Gets those rows' upper bounds on the log-probabilities, `capacity` apart.
  float* bounds;
};

/// A lattice pass in float32 that rounds upwards. It leaves the arcs as they are, and gives each
/// cell's value the log-weight of the paths through it.
struct ThroughJob {
  BasicLatticeJob<float> lattice;
  float* beta;     ///< Scratch, as large as the values.
  bool best_only;  ///< The weight of the heaviest of those paths, instead of their sum.
};

// ---- Gradient

/// The rows of consecutive cells. `grad` may be `logits`. A row whose gradient is zero gets zeros,
/// whatever its logits. If the scale is zero, nothing is read.
struct GradientRows {
  Index count;
  const void* logits;
  Index logit_step_bytes;
  void* grad;
  Index grad_step_bytes;
  const float* cells;  ///< Laid out as in SavedCells.
  Index cell_floats;
  const std::int32_t* labels;
  float scale;  ///< The upstream gradient.
};

/// What the rows of a gradient share.
struct GradientJob {
  Index classes;
  Index durations;
  std::int32_t blank;
  std::int32_t first_class;  ///< The class of a row's first logit. `classes` counts from it too.
  bool fused_log_softmax;
  bool stream;
  float clamp;  ///< Off unless positive.
};

struct TransducerKernels {
  LogProbsKernel log_probs[float_type_count];
  void (*add_row_part)(const RowPart&, PartialSoftmax&);
  /// Completes a block whose sums came from `add_row_part`. Of the rows, it reads only the
  /// durations, which are float32.
  LogProbsKernel finish_log_probs;

  /// The forward recursion. Each cell gets the log of the summed weight of the paths that reach it,
  /// which is alpha, or for Viterbi the weight of the best of them.
  void (*compute_alpha)(const LatticeJob&);
  void (*compute_viterbi)(const LatticeJob&);
  /// The backward recursion, after `compute_alpha` has found a finite likelihood. It computes beta,
  /// and replaces each arc's weight with its posterior.
  void (*compute_beta_and_posteriors)(const LatticeJob&);
  /// Replaces log-probabilities with probabilities.
  void (*exponentiate)(double* values, Index count);

  /// Returns false if the bounds do not hold for one of the cells.
  bool (*bound_log_probs)(const BoundJob&);
  void (*weigh_paths_through_cells)(const ThroughJob&);
  /// No less than the sum of exp(value - shift), where no value is above `shift`.
  double (*sum_exponentials)(const float* values, Index count, float shift);

  void (*gradient[float_type_count])(const GradientJob&, const GradientRows&);
};

}  // namespace wavetile::cpu
