#include "cuda/collectives.cuh"
#include "cuda/device.h"
#include "cuda/joiner/skipping.cuh"
#include "transducer/skipping.h"

namespace wavetile::cuda {
namespace {

// An utterance has one block, so that its sums need no atomics. This is the largest block that CUDA
// allows.
constexpr int utterance_threads = 1024;

/// Calls `visit` with this thread's share of an utterance's cells, which are all real.
template <class Visit>
__device__ __forceinline__ void for_own_cells(const Utterance& utterance, const Visit& visit) {
  for (Index i = thread_in_block(); i < utterance.real_cells(); i += utterance_threads) {
    visit(utterance.first_cell + i);
  }
}

struct SkipJob {
  const Utterance* utterances;
  const double* occupancies;
  bool has_threshold;
  double threshold;
  float clamp;
  SavedCells cells;
};

/// Finds the threshold of transducer/skipping.h, by bisection on its exponent.
__device__ __forceinline__ double default_threshold(const SkipJob& job,
                                                    const Utterance& utterance) {
  double budget = 0;
  for_own_cells(utterance, [&](Index cell) {
    if (job.occupancies[cell] >= transducer::highest_skip_below) {
      budget += transducer::skip_budget(job.cells, cell, job.clamp);
    }
  });
  budget = block_reduce_sum(budget);
  double threshold = 0;
  for (int low = transducer::lowest_skip_exponent, high = transducer::highest_skip_exponent;
       low <= high;) {
    const int middle = (low + high) / 2;
    const double tried = ldexp(1.0, middle);
    double skipped = 0;
    for_own_cells(utterance, [&](Index cell) {
      skipped += job.occupancies[cell] < tried ? job.occupancies[cell] : 0;
    });
    if (block_reduce_sum(skipped) <= budget) {
      threshold = tried;
      low = middle + 1;
    } else {
      high = middle - 1;
    }
  }
  return threshold;
}

__global__ void __launch_bounds__(utterance_threads) skip_improbable_cells(SkipJob job) {
  const Utterance utterance = job.utterances[blockIdx.x];
  const double threshold = job.has_threshold ? job.threshold : default_threshold(job, utterance);
  for_own_cells(utterance, [&](Index cell) {
    if (job.occupancies[cell] < threshold) job.cells.fill(cell, 0);
  });
}

/// Stream compaction of the cells that have a gradient. Each utterance's count goes to
/// `first_rows[b + 1]`, for `add_up_counts` to scan.
__global__ void __launch_bounds__(utterance_threads)
    number_rows(const __grid_constant__ SavedForward saved, KeptCells kept) {
  const Index b = blockIdx.x;
  const Utterance utterance = saved.batch.utterances[b];
  Index count = 0;
  for (Index first = 0; first < utterance.real_cells(); first += utterance_threads) {
    const bool is_real = first + thread_in_block() < utterance.real_cells();
    const Index cell = utterance.first_cell + first + thread_in_block();
    // The float32 threshold applies even in float16, since the bias's gradient is summed before
    // rounding.
    const bool is_kept = is_real && !saved.row_of(saved.batch.locate(cell, b))
                                         .is_negligible<false>(saved.cells.max_magnitude(cell));
    const PrefixSum sum = block_exclusive_scan(is_kept ? 1 : 0);
    if (is_real) kept.rows[cell] = is_kept ? count + sum.before : KeptCells::no_row;
    if (is_kept) kept.cells[utterance.first_cell + count + sum.before] = cell;
    count += sum.total;
  }
  if (thread_in_block() == 0) kept.first_rows[b + 1] = count;
}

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

void skip_cells(const Batch& batch, const double* occupancies, std::optional<double> skip_below,
                float clamp, const SavedCells& cells, cudaStream_t stream) {
  launch(skip_improbable_cells, {batch.size, utterance_threads}, stream,
         SkipJob{batch.utterances, occupancies, skip_below.has_value(), skip_below.value_or(0),
                 clamp, cells});
}

Selection select_kept_cells(const SavedForward& saved, Workspace& workspace) {
  const Batch& batch = saved.batch;
  const KeptCells kept{workspace.allocate<Index>(batch.size + 1),
                       workspace.allocate<Index>(batch.cells),
                       workspace.allocate<Index>(batch.cells)};
  launch(number_rows, {batch.size, utterance_threads}, workspace.stream(), saved, kept);
  launch(add_up_counts, {1, warp_lanes}, workspace.stream(), kept.first_rows, batch.size);
  std::vector<Index> first_rows(static_cast<std::size_t>(batch.size + 1));
  workspace.download(first_rows.data(), kept.first_rows, (batch.size + 1) * Index{sizeof(Index)});
  return {kept, std::move(first_rows)};
}

}  // namespace wavetile::cuda
