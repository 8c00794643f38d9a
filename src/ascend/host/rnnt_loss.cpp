// What CANN would generate from the two OpDefs, over the simulator.
#include <array>

#include "aclnn_optimized_transducer.h"
#include "aclnn_optimized_transducer_v2.h"
#include "core/message.h"
#include "kernel_table.h"

// NOLINTBEGIN(bugprone-suspicious-include): kernels are templates, and OP_ADD must be linked in.
#include "op_host/optimized_transducer.cpp"
#include "op_kernel/optimized_transducer.cpp"
#include "op_kernel/optimized_transducer_v2.cpp"
// NOLINTEND(bugprone-suspicious-include)

inline namespace simulated_cann {
namespace {

using wavetile::sim::call_kernel;

constexpr auto kernels = wavetile::ascend::kernels_by_type<half, float, bfloat16_t>(
    []<class T>() { return call_kernel<optimized_transducer<T>>; });
constexpr auto v2_kernels = wavetile::ascend::kernels_by_type<half, float, bfloat16_t>(
    []<class T>() { return call_kernel<optimized_transducer_v2<T>>; });

std::string describe(const gert::TilingContext& context) {
  const auto& tiling = context.tiling_as<OptimizedTransducerTilingData>();
  return wavetile::message(tiling.splitsRows != 0 ? "row" : "batch", " split, in tiles of ",
                           tiling.tileRows, " x ", tiling.tilePitch);
}

}  // namespace

aclnnStatus aclnnOptimizedTransducerGetWorkspaceSize(
    const aclTensor* logits, const aclTensor* targets, const aclTensor* logitLengths,
    const aclTensor* targetLengths, const aclTensor* gradScaleOptional, int64_t blank, double clamp,
    bool fusedLogSoftmax, double fastemitLambda, double delayPenalty, bool oneSymPerFrame,
    const aclTensor* lossOut, const aclTensor* gradOutOptional, uint64_t* workspaceSize,
    aclOpExecutor** executor) {
  return wavetile::sim::prepare_call(
      "OptimizedTransducer",
      std::array{logits, targets, logitLengths, targetLengths, gradScaleOptional, lossOut,
                 gradOutOptional},
      {blank, static_cast<float>(clamp), fusedLogSoftmax, static_cast<float>(fastemitLambda),
       static_cast<float>(delayPenalty), oneSymPerFrame},
      kernels, describe, workspaceSize, executor);
}

aclnnStatus aclnnOptimizedTransducer(void* workspace, uint64_t workspaceSize,
                                     aclOpExecutor* executor, aclrtStream /*stream*/) {
  return wavetile::sim::run_call(workspace, workspaceSize, executor);
}

aclnnStatus aclnnOptimizedTransducerV2GetWorkspaceSize(
    const aclTensor* logits, const aclTensor* targets, const aclTensor* logitLengths,
    const aclTensor* targetLengths, const aclTensor* gradScaleOptional,
    const aclTensor* keptLatticeOptional, int64_t blank, double clamp, bool fusedLogSoftmax,
    double fastemitLambda, double delayPenalty, bool oneSymPerFrame, int64_t reduction,
    int64_t passes, const aclTensor* lossOut, const aclTensor* gradOut, const aclTensor* latticeOut,
    uint64_t* workspaceSize, aclOpExecutor** executor) {
  return wavetile::sim::prepare_call(
      "OptimizedTransducerV2",
      std::array{logits, targets, logitLengths, targetLengths, gradScaleOptional,
                 keptLatticeOptional, lossOut, gradOut, latticeOut},
      {blank, static_cast<float>(clamp), fusedLogSoftmax, static_cast<float>(fastemitLambda),
       static_cast<float>(delayPenalty), oneSymPerFrame, reduction, passes},
      v2_kernels, describe, workspaceSize, executor);
}

aclnnStatus aclnnOptimizedTransducerV2(void* workspace, uint64_t workspaceSize,
                                       aclOpExecutor* executor, aclrtStream /*stream*/) {
  return wavetile::sim::run_call(workspace, workspaceSize, executor);
}

}  // namespace simulated_cann
