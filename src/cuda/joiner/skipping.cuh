// Which cells the joiner's backward pass skips, and which it recomputes.
#pragma once

#include <vector>

#include "cuda/transducer/gradient.cuh"

namespace wavetile::cuda {

/// Zeroes the gradient of each cell whose occupancy is below `skip_below`, as in Passes.
void skip_cells(const Batch& batch, const double* occupancies, std::optional<double> skip_below,
                float clamp, const SavedCells& cells, cudaStream_t stream);

/// The cells that have a gradient. Each is a row of the backward pass, in the lattice's order.
struct KeptCells {
  static constexpr Index no_row = -1;

  __device__ Cell cell_of(Index row, const Batch& batch) const {
    const Index b = find_range(row, batch.size, [&](Index i) { return first_rows[i]; });
    return batch.locate(cells[batch.utterances[b].first_cell + row - first_rows[b]], b);
  }

  Index* first_rows;  ///< Each utterance's first row, and then the number of rows.
  Index* rows;        ///< For each cell, its index among its utterance's rows, or `no_row`.
  Index* cells;       ///< The cell of each row. An utterance's list starts at its `first_cell`.
};

struct Selection {
  KeptCells on_gpu;
  std::vector<Index> first_rows;  ///< The host's copy.
};

/// Waits for the GPU.
Selection select_kept_cells(const SavedForward& saved, Workspace& workspace);

}  // namespace wavetile::cuda
