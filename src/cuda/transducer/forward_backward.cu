#include "cuda/collectives.cuh"
#include "cuda/device.h"
#include "cuda/transducer/forward_backward.cuh"
#include "transducer/reduction.h"

namespace wavetile::cuda {
namespace {

/// Where each utterance's cost goes, or the one value that they reduce to.
struct Costs {
  float* data;
  Index stride;
  bool are_reduced;
  double divisor;  ///< Divides their sum.
};

/// Writes the costs, or their sum or mean. It runs as one warp.
__global__ void __launch_bounds__(warp_lanes)
    reduce_costs(const double* log_likelihoods, Index batch_size, Costs costs) {
  double sum = 0;
  for (Index b = thread_in_block(); b < batch_size; b += warp_lanes) {
    sum -= log_likelihoods[b];
    if (!costs.are_reduced)
      costs.data[b * costs.stride] = static_cast<float>(0 - log_likelihoods[b]);
  }
  sum = warp_reduce_sum(sum);
  if (costs.are_reduced && thread_in_block() == 0)
    *costs.data = static_cast<float>(sum / costs.divisor);
}

}  // namespace

AlphaBeta::AlphaBeta(const Batch& described, Needs needs, Workspace& workspace)
    : batch(described),
      recursions(static_cast<int>(needs) + 1),
      alpha(workspace.allocate<double>(batch.cells)),
      beta(workspace.allocate<double>(needs >= Needs::posteriors ? batch.cells : 0)),
      viterbi(workspace.allocate<double>(needs >= Needs::viterbi ? batch.cells : 0)),
      viterbi_beta(workspace.allocate<double>(needs >= Needs::viterbi_beta ? batch.cells : 0)),
      log_likelihoods(workspace.allocate<double>(batch.size)) {}

void AlphaBeta::write_costs(const transducer::Problem& problem, const TensorView& costs,
                            cudaStream_t stream) const {
  launch(reduce_costs, {1, warp_lanes}, stream, log_likelihoods, batch.size,
         Costs{static_cast<float*>(costs.data()), cost_stride(problem, costs),
               problem.options.reduction != Reduction::none, cost_divisor(problem)});
}

}  // namespace wavetile::cuda
