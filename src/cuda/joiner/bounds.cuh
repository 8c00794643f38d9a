#pragma once

#include "cuda/joiner/joiner.cuh"

namespace wavetile::cuda {

/// Computes upper bounds on the log-probabilities of every real cell, as transducer/bounds.h
/// describes. It sets `have_failed[b]` for an utterance whose cells must all be scored.
void compute_bounds(const Joiner& joiner, const Batch& batch, const RnntOptions& options,
                    const LogProbs& bounds, bool* have_failed, Workspace& workspace);

}  // namespace wavetile::cuda
