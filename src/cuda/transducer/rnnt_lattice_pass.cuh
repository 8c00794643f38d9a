// The lattice pass with RNN-T's steps or TDT's, as the loss, the joiner and the aligner all use it.
#pragma once

#include <variant>

#include "cuda/transducer/generic_wavefront.cuh"
#include "cuda/transducer/two_step_wavefront.cuh"
#include "transducer/tdt.h"

namespace wavetile::cuda {

struct TdtWeights {
  __device__ const double* durations_of(const Cell& cell) const {
    return log_probs.durations + cell.index * durations;
  }
  __device__ double operator()(const Cell& cell, Index step_index, const Step& step) const {
    return tdt.weight(step_index, log_probs.tokens[cell.index], durations_of(cell),
                      cell.t + step.frames == cell.utterance.frames);
  }

  transducer::Tdt tdt;
  LogProbs log_probs;
  Index durations;
};

struct TdtLattices : GenericLattices<TdtWeights> {
  __device__ double arc_weight(const Cell& cell, Index step_index) const {
    return weights(cell, step_index, steps[step_index]);
  }

  /// The posteriors of a cell's blank and label, summed over their durations.
  __device__ Arcs posteriors(const Cell& cell) const {
    return weights.tdt.token_posteriors(
        [&](Index step_index) { return posterior(cell, step_index); });
  }
};

/// Construction does all the allocating, so that it can come before anything is written.
class RnntLatticePass {
 public:
  using Lattices = std::variant<RnntLattices, TdtLattices>;

  RnntLatticePass(const Batch& batch, const transducer::Problem& problem, Needs needs,
                  Workspace& workspace);

  /// For the log-probability stage to fill. They are numbered as the cells are.
  const LogProbs& log_probs() const { return log_probs_; }
  const AlphaBeta& alpha_beta() const { return alpha_beta_; }
  const Lattices& lattices() const { return lattices_; }

  void run() const;
  /// Replaces each real cell's softmax with its row's gradient, and zeroes the other cells. Returns
  /// the cells' occupancies, which take the place of alpha.
  const double* save_arc_gradients(const SavedCells& cells) const;
  /// Gives each cell what it adds to the budget of transducer/skipping.h. It leaves the softmaxes
  /// and alpha as they are.
  void find_budgets(const SavedCells& cells, float* budgets) const;
  void write_costs(const TensorView& costs) const;

 private:
  const transducer::Problem& problem_;
  cudaStream_t stream_;
  LogProbs log_probs_;
  AlphaBeta alpha_beta_;
  Lattices lattices_;
};

}  // namespace wavetile::cuda
