// The sweep with RNN-T's steps or TDT's, as the loss, the joiner and the aligner all use it.
#pragma once

#include <variant>

#include "cuda/transducer/rnnt_sweep.cuh"
#include "cuda/transducer/step_sweep.cuh"
#include "transducer/tdt.h"

namespace wavetile::cuda {

struct TdtWeights {
  __device__ const double* durations_of(const Cell& cell) const {
    return scores.durations + cell.index * durations;
  }
  __device__ double operator()(const Cell& cell, Index place, const Step& step) const {
    return tdt.weight(place, scores.tokens[cell.index], durations_of(cell),
                      cell.t + step.frames == cell.utterance.frames);
  }

  transducer::Tdt tdt;
  Scores scores;
  Index durations;
};

struct TdtLattices : StepLattices<TdtWeights> {
  /// Of a node's blank and label, whatever their durations.
  __device__ Arcs posteriors(const Cell& cell) const {
    return weights.tdt.token_posteriors([&](Index place) { return posterior(cell, place); });
  }
};

/// Construction does all the allocating, so that it can come before anything is written.
class Sweep {
 public:
  using Lattices = std::variant<RnntLattices, TdtLattices>;

  Sweep(const Batch& batch, const transducer::Problem& problem, Finds finds, Workspace& workspace);

  /// For the score stage to fill. They are numbered as the cells are.
  const Scores& scores() const { return scores_; }
  const Lattices& lattices() const { return lattices_; }

  void run() const;
  /// Replaces each node's softmax with its row's gradient, and zeroes the other cells. Returns the
  /// nodes' occupancies, which take the place of alpha.
  const double* settle(const Cells& cells) const;
  void write_costs(const TensorView& costs) const;

 private:
  const transducer::Problem& problem_;
  cudaStream_t stream_;
  Scores scores_;
  Sums sums_;
  Lattices lattices_;
};

}  // namespace wavetile::cuda
