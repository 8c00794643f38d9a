// The sweep stage, for RNN-T's two steps. alpha is the log-probability of reaching a node, and beta
// that of finishing from it. Neither needs the other, so each has its own block.
#pragma once

#include "cuda/transducer/batch.cuh"
#include "cuda/transducer/log_add.cuh"

namespace wavetile::cuda {

/// A value of each kind for every cell. Those that are not wanted are null.
struct Lattices {
  Batch batch;
  /// The frames that a label takes up: 1 with one symbol a frame, and otherwise 0.
  int label_frames;
  Arcs* arcs;
  double* alpha;
  double* beta;
  double* best;             ///< As alpha, but of the best path alone.
  double* log_likelihoods;  ///< For each utterance.

  /// Of the two arcs that leave a node, in an utterance that has a path.
  __device__ Arcs posteriors(const Cell& cell) const {
    const Utterance& utterance = cell.utterance;
    const double reach = alpha[cell.index] - log_likelihoods[cell.b];
    const auto posterior = [&](double arc, Index t, Index u, double outside) {
      const bool is_inside = t < utterance.frames && u <= utterance.labels;
      // The cap matters when logits near -1e30 leave even float64 no digits.
      return exp(fmin(reach + (arc + (is_inside ? beta[utterance.cell(t, u)] : outside)), 0.0));
    };
    const Arcs own = arcs[cell.index];
    return {posterior(own.blank, cell.t + 1, cell.u, cell.u == utterance.labels ? 0 : never),
            posterior(own.label, cell.t + label_frames, cell.u + 1, never)};
  }
};

/// Construction does all the allocating, so that it can come before anything is written.
class Sweep {
 public:
  /// Each includes those before it.
  enum class Finds : std::uint8_t { costs, posteriors, best_paths };

  Sweep(const Batch& batch, const transducer::Problem& problem, Finds finds, Workspace& workspace);

  /// The score stage fills their arcs.
  const Lattices& lattices() const { return lattices_; }

  void run() const;
  /// Replaces each node's softmax with its row's gradient, and zeroes the other cells. Returns the
  /// nodes' occupancies, which take the place of alpha.
  const double* settle(LatticeCell* lattice) const;
  void write_costs(const TensorView& costs) const;

 private:
  const transducer::Problem& problem_;
  Finds finds_;
  cudaStream_t stream_;
  Lattices lattices_;
};

}  // namespace wavetile::cuda
