// The gradient stage: from a cell's posteriors to the gradient of its row of logits.
#pragma once

#include <span>

#include "cpu/transducer/rows.h"

namespace wavetile::cpu {

/// Writes every row of `grad`, which may be the logits. `scales` is the upstream gradient of each
/// utterance's cost. It allocates before it writes.
void write_gradient(const StoredRows& rows, const ConstSavedCells& cells,
                    std::span<const float> scales, const TensorView& grad);

/// Replaces the logits of one cell's classes from `first` on with their gradient. The durations are
/// never split: they come with the part that has the last token.
void write_gradient_in_place(std::span<float> logits, Index first, const Batch& batch,
                             const Cell& cell, const ConstSavedCells& cells, float scale,
                             const RnntOptions& options);

}  // namespace wavetile::cpu
