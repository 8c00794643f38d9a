// Chooses the cells that the joiner's backward pass will recompute.
#pragma once

#include <optional>

#include "cpu/transducer/rnnt_sweep.h"
#include "cpu/transducer/spread.h"

namespace wavetile::cpu {

/// Completes an utterance's cells, in which the score stage has left each softmax. Padding, and a
/// cell whose posterior is below `skip_below`, become zeros.
void settle_cells(const Swept& swept, const Batch& batch, const RnntOptions& options,
                  std::optional<double> skip_below, SettledCell* lattice);

}  // namespace wavetile::cpu
