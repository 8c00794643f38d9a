// The four stages of the transducer loss. Each allocates all that it needs before it writes.
#pragma once

#include <span>

#include "core/function_ref.h"
#include "core/scratch.h"
#include "cpu/rnnt_plan.h"

namespace wavetile::cpu {

/// The log-probabilities, or the posteriors, of the arcs that leave a node.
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

/// One utterance after both sweeps.
struct SweptUtterance {
  Index b;
  const Utterance& utterance;
  const Arcs* arcs;  ///< Frame by frame, without the delay penalty.
  double log_likelihood;
  const LatticeJob& job;
  Index skew;           ///< Node (t, u) belongs to step t + skew u.
  double label_weight;  ///< FastEmit's.

  /// Zero if the utterance has no path, and NaN if its likelihood is.
  Arcs posteriors(Index t, Index u) const {
    const Index place = job.diagonals[t + skew * u].origin + u;
    return {job.blank_arc[place], job.label_arc[place]};
  }
  /// The same, as the gradient weighs them.
  Arcs weighted_posteriors(Index t, Index u) const {
    const Arcs plain = posteriors(t, u);
    return {plain.blank, label_weight * plain.label};
  }
  /// Room for a value for each node.
  double* spare() const { return job.alpha; }
};

/// Stages 2 and 3, an utterance to a thread. Construction does the allocating, so that it can come
/// before stage 1 writes to the caller's lattice.
class LatticeSweeper {
 public:
  using Visitor = FunctionRef<void(const SweptUtterance&)>;

  explicit LatticeSweeper(const RnntProblem& problem);

  /// Gives each utterance's cost. Only with a `visit` are the posteriors worked out.
  void run(const Arcs* arcs, std::span<double> costs, std::optional<Visitor> visit) const;

 private:
  double sweep(Index b, const Arcs* arcs, std::optional<Visitor> visit, int worker) const;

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
