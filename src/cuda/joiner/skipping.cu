#include "cuda/device.h"
#include "cuda/joiner/skipping.cuh"
#include "transducer/skipping.h"

namespace wavetile::cuda {
namespace {

// The largest block that CUDA allows.
constexpr int utterance_threads = 1024;

struct SkipJob {
  const Utterance* utterances;
  const double* occupancies;
  bool has_threshold;
  double threshold;
  float clamp;
  SavedCells cells;
  const transducer::CellSearch* searches;
};

/// Finds the threshold of transducer/skipping.h, by bisection on its exponent.
__device__ __forceinline__ double default_threshold(const SkipJob& job,
                                                    const Utterance& utterance) {
  double budget = 0;
  for_own_cells(utterance, [&](Index cell) {
    if (job.occupancies[cell] >= transducer::highest_skip_below) {
      budget += transducer::skip_budget(job.cells[cell].gradient, job.cells, cell, job.clamp);
    }
  });
  budget = block_reduce_sum(budget) - job.searches[blockIdx.x].spent_budget();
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

__global__ void __launch_bounds__(utterance_threads)
    list_cells_with_gradients(const __grid_constant__ SavedForward saved, CellList kept) {
  const Index b = blockIdx.x;
  kept.fill(b, saved.batch.utterances[b], [&](Index cell) {
    // The float32 threshold applies even in float16, since the bias's gradient is summed before
    // rounding.
    return !saved.row_of(saved.batch.locate(cell, b))
                .is_negligible<false>(saved.cells.max_magnitude(cell));
  });
}

}  // namespace

void skip_cells(const Batch& batch, const double* occupancies, std::optional<double> skip_below,
                float clamp, const SavedCells& cells, const transducer::CellSearch* searches,
                cudaStream_t stream) {
  launch(skip_improbable_cells, {batch.size, utterance_threads}, stream,
         SkipJob{batch.utterances, occupancies, skip_below.has_value(), skip_below.value_or(0),
                 clamp, cells, searches});
}

std::vector<Index> list_kept_cells(const SavedForward& saved, const CellList& kept,
                                   Workspace& workspace) {
  launch(list_cells_with_gradients, {saved.batch.size, utterance_threads}, workspace.stream(),
         saved, kept);
  return kept.count_rows(saved.batch.size, workspace);
}

}  // namespace wavetile::cuda
