// The joiner's gradients as running float32 sums, and their way into the caller's tensors.
#pragma once

#include "cpu/joiner/joiner.h"

namespace wavetile::cpu {

/// The gradient of encoder_out or of predictor_out, which is a sum over the bands of classes.
class InputGradient {
 public:
  InputGradient(const Joiner& joiner, const std::optional<TensorView>& result, Index rows);

  /// Zeroes it, for the rows that no node will reach.
  void start(std::span<const float> zeros) const;
  /// Takes one band's sums for a row, from `feature` on.
  void add(std::span<const float> sums, Index b, Index row, Index feature) const;
  void finish() const;

 private:
  float* total(Index b, Index row) const;

  const Joiner& joiner_;
  const std::optional<TensorView>& result_;
  Index rows_;       // Those that an utterance can reach.
  bool adds_apart_;  // If the result cannot hold the sums from band to band.
  Scratch<float> totals_;
};

/// Sums the gradient of encoder_out + predictor_out over positions for the one, and over frames for
/// the other. Nodes arrive in the lattice's order, so only one frame's and one utterance's sums are
/// ever open. Threads take separate features, which keeps each sum's order fixed.
class InputSums {
 public:
  InputSums(const Joiner& joiner, const JointGradients& gradients);

  void start() const;

  /// `rows` holds a row for each node, `padded_pitch(features)` apart. `previous` is the node
  /// before the first.
  void add(std::optional<Node> previous, std::span<const Node> nodes, const float* rows,
           Range features) const;

  void end_band(const Node& last) const;
  void finish() const;

 private:
  /// Writes and clears the sums that `last` was the last node of.
  void close(const Node& last, bool ends_utterance, Range features) const;

  const Joiner& joiner_;
  InputGradient encoder_;
  InputGradient predictor_;
  Index pitch_;
  Index rows_;
  Scratch<float> sums_;  // The frame's row, and then one for each position.
};

}  // namespace wavetile::cpu
