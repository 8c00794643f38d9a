// The four stages of the transducer loss. Each allocates all that it needs before it writes.
#pragma once

#include <span>

#include "core/scratch.h"
#include "cpu/rnnt_plan.h"

namespace wavetile::cpu {

/// The log-probabilities of the arcs that leave a node.
struct Arcs {
  double blank;
  double label;
};

struct RnntProblem {
  const ConstTensorView& logits;
  const RnntOptions& options;
  const Context& context;
  RnntPlan plan;
};

/// Stage 1. Fills `arcs` for each node and, unless `lattice` is null, the softmax of each cell.
void compute_log_probs(const RnntProblem& problem, Arcs* arcs, LatticeCell* lattice);

/// Stages 2 and 3, an utterance to a thread. Construction does the allocating, so that it can come
/// before stage 1 writes to the caller's lattice.
class LatticeSweeper {
 public:
  explicit LatticeSweeper(const RnntProblem& problem);

  /// Gives each utterance's cost and, unless `lattice` is null, adds the posteriors to it.
  void run(const Arcs* arcs, LatticeCell* lattice, std::span<double> costs) const;

 private:
  double sweep(const Utterance& utterance, const Arcs* arcs, LatticeCell* cells, int worker) const;

  const RnntProblem& problem_;
  int workers_;
  Index node_pitch_;
  Scratch<double> nodes_;
  Scratch<double> beta_;
  Scratch<Diagonal> diagonals_;
};

/// Stage 4. `scales` is the upstream gradient of each utterance's cost.
void compute_gradient(const RnntProblem& problem, const LatticeCell* lattice,
                      std::span<const float> scales, const TensorView& grad);

}  // namespace wavetile::cpu
