// The sweep with RNN-T's steps, as the loss, the joiner and the aligner all use it.
#pragma once

#include "cpu/transducer/sweep.h"

namespace wavetile::cpu {

/// One utterance whose posteriors have been found, and whose cells still hold their softmax.
struct Swept {
  const Utterance& utterance;
  double log_likelihood;
  const Lattice& lattice;
  transducer::Rnnt rnnt;
  const Arcs* probabilities;  ///< By node.
  const std::int32_t* labels;
  Index blank;
  const LatticeCell* cells;  ///< Of the batch.

  /// As the gradient weighs them.
  Arcs posteriors(Index t, Index u) const {
    return rnnt.for_gradient({lattice.posterior(t, u, transducer::Rnnt::blank_arc),
                              lattice.posterior(t, u, transducer::Rnnt::label_arc)});
  }

  RowGradient gradient(Index t, Index u, const Arcs& of_node) const {
    return transducer::row_gradient(cells[utterance.cell(t, u)].softmax,
                                    probabilities[utterance.node(t, u)], of_node,
                                    labels[u] == blank);
  }
};

/// Construction does all the allocating, so that it can come before anything is written.
class RnntSweep {
 public:
  RnntSweep(const Batch& batch, const RnntOptions& options, int threads, const Context& context);

  /// For the score stage to fill: an entry for each node of the batch.
  Arcs* log_probs() const { return log_probs_.slot(); }

  /// Visits each lattice with its arcs weighed.
  void for_each(FunctionRef<void(Index b, Lattice& lattice)> visit) const;

  /// These return each utterance's cost, and only one may be called.
  std::vector<double> sum();
  /// Also replaces each node's softmax with its gradient, and zeroes the padding and the nodes
  /// whose occupancy is below `skip_below`, as in Passes.
  std::vector<double> sum_with_gradients(LatticeCell* cells, std::optional<double> skip_below);

 private:
  const Batch& batch_;
  RnntOptions options_;
  transducer::Rnnt rnnt_;
  std::vector<double> costs_;
  Scratch<Arcs> log_probs_;
  Sweeper sweeper_;
};

}  // namespace wavetile::cpu
