// The sweep with RNN-T's steps or TDT's, as the loss, the joiner and the aligner all use it.
#pragma once

#include "cpu/transducer/sweep.h"
#include "transducer/tdt.h"

namespace wavetile::cpu {

/// Construction does all the allocating, so that it can come before anything is written.
class RnntSweep {
 public:
  RnntSweep(const Batch& batch, const RnntOptions& options, int threads, const Context& context);

  /// For the score stage to fill.
  Scores scores() const { return {tokens_.slot(), durations_.slot()}; }
  std::span<const Step> steps() const { return sweeper_.steps(); }

  /// Visits each lattice with its arcs weighed.
  void for_each(FunctionRef<void(Index b, Lattice& lattice)> visit) const;

  /// Of a node's blank and label, whatever their durations.
  Arcs token_posteriors(const Lattice& lattice, Index t, Index u) const;

  /// These return each utterance's cost, and only one may be called.
  std::vector<double> sum();
  /// Also replaces each node's softmax with its gradient, and zeroes the padding and the nodes
  /// whose occupancy is below `skip_below`, as in Passes.
  std::vector<double> sum_with_gradients(const Cells& cells, std::optional<double> skip_below);

 private:
  bool has_durations() const { return !options_.durations.empty(); }
  Scores scores_of(Index b) const;
  void weigh(Index b, Lattice& lattice) const;
  /// Fills the utterance's cells, and leaves each node's posteriors in place of its tokens' scores.
  template <bool HasDurations>
  void settle(Index b, const Lattice& lattice, Cells cells) const;

  const Batch& batch_;
  const RnntOptions& options_;
  transducer::Rnnt rnnt_{options_};
  transducer::TdtSteps tdt_steps_{options_.durations};
  transducer::Tdt tdt_{tdt_steps_, tdt_steps_.places.data(), options_};
  std::vector<double> costs_;
  Scratch<Arcs> tokens_;
  Scratch<double> durations_;
  Sweeper sweeper_;
};

}  // namespace wavetile::cpu
