// Which cells the joiner's backward pass skips, and which it recomputes.
#pragma once

#include "cuda/joiner/cell_list.cuh"
#include "cuda/transducer/gradient.cuh"
#include "transducer/bounds.h"

namespace wavetile::cuda {

/// Zeroes the gradient of each cell whose occupancy is below `skip_below`, as in Passes. `searches`
/// say how much of each utterance's budget the forward pass has spent.
void skip_cells(const Batch& batch, const double* occupancies, std::optional<double> skip_below,
                float clamp, const SavedCells& cells, const transducer::CellSearch* searches,
                cudaStream_t stream);

/// Lists the cells that have a gradient, and returns what `count_rows` does.
std::vector<Index> list_kept_cells(const SavedForward& saved, const CellList& kept,
                                   Workspace& workspace);

}  // namespace wavetile::cuda
