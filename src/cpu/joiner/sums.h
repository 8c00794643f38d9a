// The joiner's gradients as running float32 sums, and their way into the caller's tensors.
#pragma once

#include "cpu/joiner/joiner.h"

namespace wavetile::cpu {

/// Sums the gradient of encoder_out + predictor_out over positions for the one, and over frames for
/// the other. Nodes arrive in the lattice's order, so only one frame's and one utterance's sums are
/// ever open. Threads take separate features, which keeps each sum's order fixed.
class InputSums {
 public:
  InputSums(const Joiner& joiner, const JointGradients& gradients);

  /// Zeroes the caller's tensors, for the rows that no node will reach.
  void start() const;

  /// `rows` holds a row for each node, `padded_pitch(features)` apart. `previous` is the node
  /// before the first.
  void add(std::optional<Node> previous, std::span<const Node> nodes, const float* rows,
           Range features) const;

  void finish(const Node& last) const;

 private:
  /// Writes and clears the sums that `last` was the last node of.
  void close(const Node& last, bool ends_utterance, Range features) const;

  const Joiner& joiner_;
  const JointGradients& gradients_;
  Index pitch_;
  Index rows_;
  Scratch<float> sums_;  // The frame's row, and then one for each position.
};

}  // namespace wavetile::cpu
