// Some of a batch's cells, in the lattice's order. Each is a row of the joiner's tiles.
#pragma once

#include <vector>

#include "cuda/collectives.cuh"
#include "cuda/transducer/batch.cuh"

namespace wavetile::cuda {

/// Calls `visit` with this thread's share of an utterance's cells, which are all real. An utterance
/// has one block, so that its sums need no atomics.
template <class Visit>
__device__ __forceinline__ void for_own_cells(const Utterance& utterance, const Visit& visit) {
  for (Index i = thread_in_block(); i < utterance.real_cells(); i += blockDim.x) {
    visit(utterance.first_cell + i);
  }
}

struct CellList {
  static constexpr Index no_row = -1;

  CellList(const Batch& batch, Workspace& workspace)
      : first_rows(workspace.allocate<Index>(batch.size + 1)),
        rows(workspace.allocate<Index>(batch.cells)),
        cells(workspace.allocate<Index>(batch.cells)) {}

  /// Stream compaction, by utterance b's block. It lists the cells for which `is_listed(cell)`, and
  /// returns their number. Every utterance must be listed before `count_rows`.
  template <class IsListed>
  __device__ Index fill(Index b, const Utterance& utterance, const IsListed& is_listed) const {
    Index count = 0;
    for (Index first = 0; first < utterance.real_cells(); first += blockDim.x) {
      const bool is_real = first + thread_in_block() < utterance.real_cells();
      const Index cell = utterance.first_cell + first + thread_in_block();
      const bool is_row = is_real && is_listed(cell);
      const PrefixSum sum = block_exclusive_scan(is_row ? 1 : 0);
      if (is_real) rows[cell] = is_row ? count + sum.before : no_row;
      if (is_row) cells[utterance.first_cell + count + sum.before] = cell;
      count += sum.total;
    }
    if (thread_in_block() == 0) first_rows[b + 1] = count;
    return count;
  }

  /// Turns the utterances' counts into `first_rows`, and returns a copy. It waits for the GPU.
  std::vector<Index> count_rows(Index batch_size, Workspace& workspace) const;

  __device__ Cell cell_of(Index row, const Batch& batch) const {
    const Index b = find_range(row, batch.size, [&](Index i) { return first_rows[i]; });
    return batch.locate(cells[batch.utterances[b].first_cell + row - first_rows[b]], b);
  }

  Index* first_rows;  ///< Each utterance's first row, and then the number of rows.
  Index* rows;        ///< For each cell, its index among its utterance's rows, or `no_row`.
  Index* cells;       ///< The cell of each row. An utterance's list starts at its `first_cell`.
};

}  // namespace wavetile::cuda
