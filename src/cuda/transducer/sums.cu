#include "cuda/collectives.cuh"
#include "cuda/device.h"
#include "cuda/transducer/sums.cuh"
#include "transducer/reduction.h"

namespace wavetile::cuda {
namespace {

/// The costs, or the one that they reduce to.
struct Costs {
  float* data;
  Index stride;
  bool are_reduced;
  double divisor;  ///< Of their sum.
};

/// With one warp.
__global__ void __launch_bounds__(warp_lanes)
    reduce_costs(const double* log_likelihoods, Index batch_size, Costs costs) {
  double sum = 0;
  for (Index b = thread_in_block(); b < batch_size; b += warp_lanes) {
    sum -= log_likelihoods[b];
    if (!costs.are_reduced)
      costs.data[b * costs.stride] = static_cast<float>(0 - log_likelihoods[b]);
  }
  sum = sum_in_warp(sum);
  if (costs.are_reduced && thread_in_block() == 0)
    *costs.data = static_cast<float>(sum / costs.divisor);
}

}  // namespace

Sums::Sums(const Batch& described, Finds finds, Workspace& workspace)
    : batch(described),
      kinds(static_cast<int>(finds) + 1),
      alpha(workspace.allocate<double>(batch.cells)),
      beta(workspace.allocate<double>(finds >= Finds::posteriors ? batch.cells : 0)),
      best(workspace.allocate<double>(finds >= Finds::best_paths ? batch.cells : 0)),
      log_likelihoods(workspace.allocate<double>(batch.size)) {}

void Sums::write_costs(const transducer::Problem& problem, const TensorView& costs,
                       cudaStream_t stream) const {
  launch(reduce_costs, {1, warp_lanes}, stream, log_likelihoods, batch.size,
         Costs{static_cast<float*>(costs.data()), cost_stride(problem, costs),
               problem.options.reduction != Reduction::none, cost_divisor(problem)});
}

}  // namespace wavetile::cuda
