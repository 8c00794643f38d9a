// Which nodes the joiner's backward pass makes again.
#pragma once

#include <vector>

#include "cuda/transducer/spread.cuh"

namespace wavetile::cuda {

/// Zeroes the gradient of each node whose occupancy is below `skip_below`, as in Passes.
void skip_nodes(const Batch& batch, const double* occupancies, std::optional<double> skip_below,
                float clamp, const Cells& cells, cudaStream_t stream);

/// The nodes that have a gradient. Each is a row of the backward pass, in the order of their cells.
struct Chosen {
  static constexpr Index no_row = -1;

  __device__ Cell cell_of(Index row, const Batch& batch) const {
    const Index b = last_to_start_by(row, batch.size, [&](Index i) { return first_rows[i]; });
    return batch.locate(cells[batch.utterances[b].first_cell + row - first_rows[b]], b);
  }

  Index* first_rows;  ///< Of each utterance, and then the number of rows.
  Index* rows;        ///< For each node, its place among its utterance's rows, or `no_row`.
  Index* cells;       ///< Each utterance's rows' cells, from its own first cell on.
};

struct Choice {
  Chosen on_gpu;
  std::vector<Index> first_rows;  ///< The host's copy.
};

/// Waits for the GPU.
Choice choose_nodes(const Swept& swept, Workspace& workspace);

}  // namespace wavetile::cuda
