// The log-probability stage: one read of each row of logits gives the log-probabilities of its two
// arcs.
#pragma once

#include "cuda/transducer/batch.cuh"

namespace wavetile::cuda {

struct LogitRows {
  ConstTensorView logits;
  /// If set, the logits are a matrix, and this is the cell of each of its rows.
  const Index* cells = nullptr;
  /// If set, it is added to each row. It and those rows are then float32, and start on 16 bytes.
  const float* bias = nullptr;
};

/// Writes each real cell's log-probabilities, and its softmax if the cells are saved.
void compute_log_probs(const Batch& batch, const RnntOptions& options, const LogitRows& rows,
                       const LogProbs& log_probs, const SavedCells& cells, cudaStream_t stream);

}  // namespace wavetile::cuda
