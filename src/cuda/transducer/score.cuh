// The score stage: one read of each row of logits gives the log-probabilities of its two arcs.
#pragma once

#include "cuda/transducer/batch.cuh"

namespace wavetile::cuda {

struct ScoredRows {
  ConstTensorView logits;  ///< Padded, or packed from `first_cell` on.
  Index first_cell = 0;
  /// If set, it is added to each row. It and those rows are then float32, and start on 16 bytes.
  const float* bias = nullptr;
};

/// Fills each node's scores, and its softmax if the cells are kept.
void score(const Batch& batch, const RnntOptions& options, const ScoredRows& rows,
           const Scores& scores, const Cells& cells, cudaStream_t stream);

}  // namespace wavetile::cuda
