#include "cuda/collectives.cuh"
#include "cuda/device.h"
#include "cuda/joiner/choice.cuh"
#include "transducer/skipping.h"

namespace wavetile::cuda {
namespace {

// An utterance has one block, so that its sums need no atomics. This is the largest.
constexpr int utterance_threads = 1024;

/// Calls `visit` with this thread's share of an utterance's cells, which are all nodes.
template <class Visit>
__device__ __forceinline__ void for_own_nodes(const Utterance& utterance, const Visit& visit) {
  for (Index node = thread_in_block(); node < utterance.nodes(); node += utterance_threads) {
    visit(utterance.first_cell + node);
  }
}

struct SkipJob {
  const Utterance* utterances;
  const double* occupancies;
  bool has_threshold;
  double threshold;
  float clamp;
  Cells cells;
};

/// By bisection of its exponent.
__device__ __forceinline__ double default_threshold(const SkipJob& job,
                                                    const Utterance& utterance) {
  double allowance = 0;
  for_own_nodes(utterance, [&](Index cell) {
    if (job.occupancies[cell] >= transducer::highest_skip_below) {
      allowance += transducer::skip_allowance(job.cells, cell, job.clamp);
    }
  });
  allowance = sum_in_block(allowance);
  double threshold = 0;
  for (int low = transducer::lowest_skip_exponent, high = transducer::highest_skip_exponent;
       low <= high;) {
    const int middle = (low + high) / 2;
    const double tried = ldexp(1.0, middle);
    double skipped = 0;
    for_own_nodes(utterance, [&](Index cell) {
      skipped += job.occupancies[cell] < tried ? job.occupancies[cell] : 0;
    });
    if (sum_in_block(skipped) <= allowance) {
      threshold = tried;
      low = middle + 1;
    } else {
      high = middle - 1;
    }
  }
  return threshold;
}

__global__ void __launch_bounds__(utterance_threads) skip_improbable_nodes(SkipJob job) {
  const Utterance utterance = job.utterances[blockIdx.x];
  const double threshold = job.has_threshold ? job.threshold : default_threshold(job, utterance);
  for_own_nodes(utterance, [&](Index cell) {
    if (job.occupancies[cell] < threshold) job.cells.fill(cell, 0);
  });
}

/// Leaves each utterance's count of rows where the next one's first row will be.
__global__ void __launch_bounds__(utterance_threads)
    number_rows(const __grid_constant__ Swept swept, Chosen chosen) {
  const Index b = blockIdx.x;
  const Utterance utterance = swept.batch.utterances[b];
  Index count = 0;
  for (Index first = 0; first < utterance.nodes(); first += utterance_threads) {
    const bool is_node = first + thread_in_block() < utterance.nodes();
    const Index cell = utterance.first_cell + first + thread_in_block();
    // Even in float16, since the bias's gradient is summed before rounding.
    const bool is_chosen =
        is_node &&
        !swept.row_of(swept.batch.locate(cell, b)).is_negligible<false>(swept.cells.reach(cell));
    const RunningSum sum = running_sum_in_block(is_chosen ? 1 : 0);
    if (is_node) chosen.rows[cell] = is_chosen ? count + sum.before : Chosen::no_row;
    if (is_chosen) chosen.cells[utterance.first_cell + count + sum.before] = cell;
    count += sum.total;
  }
  if (thread_in_block() == 0) chosen.first_rows[b + 1] = count;
}

__global__ void __launch_bounds__(warp_lanes) add_up_counts(Index* first_rows, Index batch_size) {
  Index before = 0;
  for (Index first = 0; first <= batch_size; first += warp_lanes) {
    const Index b = first + thread_in_block();
    const Index sum = before + running_sum_in_warp(b > 0 && b <= batch_size ? first_rows[b] : 0);
    if (b <= batch_size) first_rows[b] = sum;
    before = __shfl_sync(whole_warp, sum, warp_lanes - 1);
  }
}

}  // namespace

void skip_nodes(const Batch& batch, const double* occupancies, std::optional<double> skip_below,
                float clamp, const Cells& cells, cudaStream_t stream) {
  launch(skip_improbable_nodes, {batch.size, utterance_threads}, stream,
         SkipJob{batch.utterances, occupancies, skip_below.has_value(), skip_below.value_or(0),
                 clamp, cells});
}

Choice choose_nodes(const Swept& swept, Workspace& workspace) {
  const Batch& batch = swept.batch;
  const Chosen chosen{workspace.allocate<Index>(batch.size + 1),
                      workspace.allocate<Index>(batch.cells),
                      workspace.allocate<Index>(batch.cells)};
  launch(number_rows, {batch.size, utterance_threads}, workspace.stream(), swept, chosen);
  launch(add_up_counts, {1, warp_lanes}, workspace.stream(), chosen.first_rows, batch.size);
  std::vector<Index> first_rows(static_cast<std::size_t>(batch.size + 1));
  workspace.download(first_rows.data(), chosen.first_rows, (batch.size + 1) * Index{sizeof(Index)});
  return {chosen, std::move(first_rows)};
}

}  // namespace wavetile::cuda
