// The lattice pass with RNN-T's steps or TDT's, as the loss, the joiner and the aligner all use it.
#pragma once

#include "cpu/transducer/forward_backward.h"
#include "transducer/tdt.h"

namespace wavetile::cpu {

/// Construction does all the allocating, so that it can come before anything is written.
class RnntLatticePass {
 public:
  RnntLatticePass(const Batch& batch, const RnntOptions& options, int threads,
                  const Context& context);

  /// For the log-probability stage to fill.
  LogProbs log_probs() const { return {tokens_.slot(), durations_.slot()}; }
  std::span<const Step> steps() const { return pass_.steps(); }

  /// Visits each utterance's lattice, with its arcs' weights set.
  void for_each(FunctionRef<void(Index b, Lattice& lattice)> visit) const;

  /// The posteriors of a cell's blank and label, summed over their durations.
  Arcs token_posteriors(const Lattice& lattice, Index t, Index u) const;

  /// Returns each utterance's cost. Call either this or `forward_backward`, and only once.
  std::vector<double> forward();
  /// The same, and also replaces each real cell's softmax with its gradient. It zeroes the padding,
  /// and the cells whose occupancy is below `skip_below`, as in Passes.
  std::vector<double> forward_backward(const SavedCells& cells, std::optional<double> skip_below);

 private:
  bool has_durations() const { return !options_.durations.empty(); }
  LogProbs log_probs_of(Index b) const;
  void set_weights(Index b, Lattice& lattice) const;
  /// Saves each cell's gradient at its arcs' own classes, which needs float64. It leaves the cell's
  /// posteriors in place of its tokens' log-probabilities.
  template <bool HasDurations>
  void save_arc_gradients(Index b, const Lattice& lattice, SavedCells cells) const;

  const Batch& batch_;
  const RnntOptions& options_;
  transducer::Rnnt rnnt_{options_};
  transducer::TdtSteps tdt_steps_{options_.durations};
  transducer::Tdt tdt_{tdt_steps_, tdt_steps_.duration_indices.data(), options_};
  std::vector<double> costs_;
  Scratch<Arcs> tokens_;
  Scratch<double> durations_;
  LatticePass pass_;
};

}  // namespace wavetile::cpu
