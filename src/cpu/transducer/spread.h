// The spread stage: from a node's posteriors to the gradient of its row of logits.
#pragma once

#include <span>

#include "cpu/transducer/rows.h"

namespace wavetile::cpu {

/// Writes every row of `grad`, which may be the logits. `scales` is the upstream gradient of each
/// utterance's cost. It allocates before it writes.
void spread(const StoredRows& rows, const ConstCells& cells, std::span<const float> scales,
            const TensorView& grad);

/// Replaces the logits of one node's classes from `first` on with their gradient. Durations come
/// whole, with the last token.
void spread_in_place(std::span<float> logits, Index first, const Batch& batch, const Node& node,
                     const ConstCells& cells, float scale, const RnntOptions& options);

}  // namespace wavetile::cpu
