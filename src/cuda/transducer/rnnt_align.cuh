#pragma once

#include "cuda/transducer/rnnt_lattice_pass.cuh"

namespace wavetile::cuda {

/// An aligner's results on the GPU, as in Alignment.
struct AlignmentViews {
  TensorView starts;
  TensorView posteriors;
  std::optional<TensorView> ends{};
  std::optional<TensorView> log_probs{};
};

/// Follows the best paths, once a pass that has Viterbi's scores has run.
void write_alignment(const RnntLatticePass& pass, const AlignmentViews& results,
                     cudaStream_t stream);

}  // namespace wavetile::cuda
