// Accumulates the gradients of encoder_out and predictor_out in float32, and writes them to the
// caller's tensors.
#pragma once

#include "cpu/joiner/joiner.h"

namespace wavetile::cpu {

/// The gradient of encoder_out or of predictor_out, which is a sum over the bands of classes.
class InputGradient {
 public:
  InputGradient(const Joiner& joiner, const std::optional<TensorView>& result, Index rows);

  /// Zeroes it, for the rows that no cell will reach.
  void start(std::span<const float> zeros) const;
  /// Adds one band's sums for a row, from `feature` on.
  void add(std::span<const float> sums, Index b, Index row, Index feature) const;
  void finish() const;

 private:
  float* total(Index b, Index row) const;

  const Joiner& joiner_;
  const std::optional<TensorView>& result_;
  Index rows_;         // The most rows that an utterance uses.
  bool needs_totals_;  // True if the result cannot accumulate from band to band.
  Scratch<float> totals_;
};

/// Sums the gradient of encoder_out + predictor_out over positions for encoder_out, and over frames
/// for predictor_out. Cells arrive in the lattice's order, so only one frame's and one utterance's
/// sums are ever open. Threads take separate features, which keeps each sum's order fixed.
class InputAccumulators {
 public:
  InputAccumulators(const Joiner& joiner, const JointGradients& gradients);

  void start() const;

  /// `rows` holds a row for each cell, `padded_pitch(features)` apart. `previous` is the cell
  /// before the first.
  void add(std::optional<Cell> previous, std::span<const Cell> cells, const float* rows,
           Range features) const;

  void end_band(const Cell& last) const;
  void finish() const;

 private:
  /// Writes and clears the sums of `last`'s frame, and with `ends_utterance` those of its positions
  /// too.
  void close(const Cell& last, bool ends_utterance, Range features) const;

  const Joiner& joiner_;
  InputGradient encoder_;
  InputGradient predictor_;
  Index pitch_;
  Index rows_;
  Scratch<float> sums_;  // The frame's row, and then one for each position.
};

}  // namespace wavetile::cpu
