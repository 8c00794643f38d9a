#pragma once

#include "cpu/by_type.h"
#include "transducer/batch.h"
#include "transducer/cells.h"

namespace wavetile::cpu {

using transducer::Arcs;
using transducer::Batch;
using transducer::Cells;
using transducer::ConstCells;
using transducer::impossible;
using transducer::no_label;
using transducer::Node;
using transducer::RowGradient;
using transducer::Scores;
using transducer::Step;
using transducer::Utterance;

// ---- Score

/// Contiguous rows of logits, and the log-probabilities of the two arcs that leave each.
struct RowBlock {
  // Enough to fill the widest vectors several times, and little of the first-level cache.
  static constexpr Index capacity = 64;

  Index count;
  Index classes;  ///< These two are as in Geometry.
  Index durations;
  std::int32_t blank;
  bool fused_log_softmax;
  const void* rows[capacity];
  std::int32_t labels[capacity];

  // NaN or +inf, in one arc at least, if anything that counts in the row is NaN or +inf.
  double blank_arc[capacity];
  double label_arc[capacity];
  double* duration_log_probs;  ///< Of the first row, and then of each other.
  float shift[capacity];
  double others[capacity];  ///< The sum of exp(logit - shift) over the classes that no arc uses.
  float inverse_sum[capacity];  ///< These two are as in Softmax.
  float others_share[capacity];
};

using ScoreKernel = void (*)(RowBlock&);

/// What is known of a row whose float32 logits arrive in parts.
struct PartialScore {
  double others = 0;  ///< As in RowBlock, for the shift that `peak` calls for.
  float peak = static_cast<float>(impossible);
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

// ---- Sweep

/// Nodes that no arc joins to each other: positions u in [first, last], stored at `origin + u`.
struct Diagonal {
  Index origin;
  Index first;
  Index last;
};

/// A step, as it moves through the diagonals.
struct Hop {
  Index diagonals;  ///< At least 1.
  Index positions;
};

/// Sweeps work in whole vectors, so each array has this many spare doubles at both ends.
inline constexpr Index lattice_margin = 16;

struct SweepJob {
  /// Paths start at position 0 of the first. The last has one node, where they end, and no arcs.
  const Diagonal* diagonals;
  Index last_diagonal;
  const Hop* hops;
  Index hop_count;
  /// For each hop, an array of the log-weights of its arcs, by the node that they leave.
  double* arcs;
  Index arc_pitch;
  double* nodes;
};

// ---- Spread

/// The rows of consecutive cells. `grad` may be `logits`. A row whose gradient is zero gets zeros,
/// whatever its logits. If the scale is zero, nothing is read.
struct GradientRows {
  Index count;
  const void* logits;
  Index logit_step_bytes;
  void* grad;
  Index grad_step_bytes;
  const float* cells;  ///< As in Cells.
  Index cell_floats;
  const std::int32_t* labels;
  float scale;  ///< The upstream gradient.
};

/// What the rows of a gradient share.
struct GradientJob {
  Index classes;
  Index durations;
  std::int32_t blank;
  std::int32_t first_class;  ///< That of a row's first logit, from which `classes` counts too.
  bool fused_log_softmax;
  bool stream;
  float clamp;  ///< Off unless positive.
};

struct TransducerKernels {
  ScoreKernel score[float_type_count];
  void (*score_part)(const RowPart&, PartialScore&);
  /// For a block that holds what those give. It reads only the rows' durations, which are float32.
  ScoreKernel finish_scores;

  /// Give each node the log of the summed, or of the largest, weight of the paths that reach it.
  void (*sum_paths)(const SweepJob&);
  void (*weigh_best_paths)(const SweepJob&);
  /// After `sum_paths`, if it found a finite sum: replaces each arc's weight with its posterior.
  void (*find_posteriors)(const SweepJob&);
  /// Replaces log-probabilities with probabilities.
  void (*exponentiate)(double* values, Index count);

  void (*spread[float_type_count])(const GradientJob&, const GradientRows&);
};

}  // namespace wavetile::cpu
