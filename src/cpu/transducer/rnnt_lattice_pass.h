// The lattice pass with RNN-T's steps or TDT's, over every cell of a batch.
#pragma once

#include "cpu/transducer/rnnt_arcs.h"

namespace wavetile::cpu {

/// Construction does all the allocating, so that it can come before anything is written.
class RnntLatticePass {
 public:
  RnntLatticePass(const Batch& batch, const RnntOptions& options, int threads,
                  const Context& context);

  /// For the log-probability stage to fill.
  LogProbs log_probs() const { return {tokens_.slot(), durations_.slot()}; }
  const RnntArcs& arcs() const { return arcs_; }

  /// Visits each utterance's lattice, with its arcs' weights set.
  void for_each(FunctionRef<void(Index b, Lattice& lattice)> visit) const;

  /// Returns each utterance's cost. Call either this or `forward_backward`, and only once.
  std::vector<double> forward();
  /// The same, and also replaces each real cell's softmax with its gradient. It zeroes the padding,
  /// and the cells whose occupancy is below `skip_below`, as in Passes.
  std::vector<double> forward_backward(const SavedCells& cells, std::optional<double> skip_below);

 private:
  AllCells cells_of(Index b, const SavedCells& saved) const;
  void zero_padding(const Utterance& utterance, const SavedCells& cells) const;

  const Batch& batch_;
  const RnntOptions& options_;
  RnntArcs arcs_{options_};
  std::vector<double> costs_;
  Scratch<Arcs> tokens_;
  Scratch<double> durations_;
  LatticePass pass_;
};

}  // namespace wavetile::cpu
