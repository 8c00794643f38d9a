#include "cuda/device.h"
#include "cuda/joiner/cell_list.cuh"

namespace wavetile::cuda {
namespace {

__global__ void __launch_bounds__(warp_lanes) add_up_counts(Index* first_rows, Index batch_size) {
  Index before = 0;
  for (Index first = 0; first <= batch_size; first += warp_lanes) {
    const Index b = first + thread_in_block();
    const Index sum = before + warp_inclusive_scan(b > 0 && b <= batch_size ? first_rows[b] : 0);
    if (b <= batch_size) first_rows[b] = sum;
    before = __shfl_sync(full_warp_mask, sum, warp_lanes - 1);
  }
}

}  // namespace

std::vector<Index> CellList::count_rows(Index batch_size, Workspace& workspace) const {
  launch(add_up_counts, {1, warp_lanes}, workspace.stream(), first_rows, batch_size);
  std::vector<Index> copy(static_cast<std::size_t>(batch_size + 1));
  workspace.download(copy.data(), first_rows, (batch_size + 1) * Index{sizeof(Index)});
  return copy;
}

}  // namespace wavetile::cuda
