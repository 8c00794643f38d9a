// The spread stage: from a node's posteriors to the gradient of its row of logits.
#pragma once

#include <span>

#include "cpu/transducer/rows.h"

namespace wavetile::cpu {

/// Writes every row of `grad`, which may be the logits. `scales` is the upstream gradient of each
/// utterance's cost. It allocates before it writes.
void spread(const StoredRows& rows, const LatticeCell* lattice, std::span<const float> scales,
            const TensorView& grad);

/// Replaces one row of logits with its gradient.
void spread_in_place(std::span<float> row, const RowGradient& gradient, std::int32_t label,
                     float scale, const RnntOptions& options);

}  // namespace wavetile::cpu
