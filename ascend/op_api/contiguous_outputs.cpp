// CANN's generated code writes an output as if it were contiguous, and before CANN 9.1 tiling
// cannot see strides. So the build renames each generated first phase to aclnn<Name>Unchecked, and
// these take their places. InplaceSigmoid needs none, since its output is an input too and is
// staged.
#include <cstdint>
#include <memory>

#include "aclnn_asin_grad.h"
#include "aclnn_matmul_activation.h"
#include "aclnn_matmul_bias.h"
#include "aclnn_optimized_transducer.h"
#include "aclnn_optimized_transducer_v2.h"

namespace {

// ACLNN_ERR_PARAM_INVALID.
constexpr aclnnStatus INVALID_PARAMETER = 161002;

/// A null tensor has no axes, and is left to the generated code.
struct Axes {
  Axes(decltype(&aclGetViewShape) read, const aclTensor* tensor) {
    int64_t* array = nullptr;
    if (tensor != nullptr) isRead = read(tensor, &array, &count) == 0;
    values.reset(array);
  }

  std::unique_ptr<int64_t[]> values;
  uint64_t count = 0;
  bool isRead = true;
};

bool IsContiguous(const aclTensor* tensor) {
  const Axes sizes(aclGetViewShape, tensor);
  const Axes strides(aclGetViewStrides, tensor);
  if (!sizes.isRead || !strides.isRead || sizes.count != strides.count) return false;
  bool isDense = true;
  uint64_t elements = 1;
  for (uint64_t axis = sizes.count; axis-- > 0;) {
    if (sizes.values[axis] != 1 && static_cast<uint64_t>(strides.values[axis]) != elements)
      isDense = false;
    elements *= static_cast<uint64_t>(sizes.values[axis]);
  }
  return isDense || elements == 0;
}

}  // namespace

extern "C" {

decltype(aclnnAsinGradGetWorkspaceSize) aclnnAsinGradUnchecked;
decltype(aclnnMatmulActivationGetWorkspaceSize) aclnnMatmulActivationUnchecked;
decltype(aclnnMatmulBiasGetWorkspaceSize) aclnnMatmulBiasUnchecked;
decltype(aclnnOptimizedTransducerGetWorkspaceSize) aclnnOptimizedTransducerUnchecked;
decltype(aclnnOptimizedTransducerV2GetWorkspaceSize) aclnnOptimizedTransducerV2Unchecked;

aclnnStatus aclnnAsinGradGetWorkspaceSize(const aclTensor* y, const aclTensor* dy,
                                          const aclTensor* out, uint64_t* workspaceSize,
                                          aclOpExecutor** executor) {
  if (!IsContiguous(out)) return INVALID_PARAMETER;
  return aclnnAsinGradUnchecked(y, dy, out, workspaceSize, executor);
}

aclnnStatus aclnnMatmulActivationGetWorkspaceSize(const aclTensor* a, const aclTensor* b,
                                                  const aclTensor* biasOptional, int64_t activation,
                                                  double alpha, bool transposeA, bool transposeB,
                                                  const aclTensor* out, uint64_t* workspaceSize,
                                                  aclOpExecutor** executor) {
  if (!IsContiguous(out)) return INVALID_PARAMETER;
  return aclnnMatmulActivationUnchecked(a, b, biasOptional, activation, alpha, transposeA,
                                        transposeB, out, workspaceSize, executor);
}

aclnnStatus aclnnMatmulBiasGetWorkspaceSize(const aclTensor* a, const aclTensor* b,
                                            const aclTensor* biasOptional, bool transposeA,
                                            bool transposeB, const aclTensor* out,
                                            uint64_t* workspaceSize, aclOpExecutor** executor) {
  if (!IsContiguous(out)) return INVALID_PARAMETER;
  return aclnnMatmulBiasUnchecked(a, b, biasOptional, transposeA, transposeB, out, workspaceSize,
                                  executor);
}

aclnnStatus aclnnOptimizedTransducerGetWorkspaceSize(
    const aclTensor* logits, const aclTensor* targets, const aclTensor* logitLengths,
    const aclTensor* targetLengths, const aclTensor* gradScaleOptional, int64_t blank, double clamp,
    bool fusedLogSoftmax, double fastemitLambda, double delayPenalty, bool oneSymPerFrame,
    const aclTensor* lossOut, const aclTensor* gradOutOptional, uint64_t* workspaceSize,
    aclOpExecutor** executor) {
  if (!IsContiguous(lossOut) || !IsContiguous(gradOutOptional)) return INVALID_PARAMETER;
  return aclnnOptimizedTransducerUnchecked(logits, targets, logitLengths, targetLengths,
                                           gradScaleOptional, blank, clamp, fusedLogSoftmax,
                                           fastemitLambda, delayPenalty, oneSymPerFrame, lossOut,
                                           gradOutOptional, workspaceSize, executor);
}

aclnnStatus aclnnOptimizedTransducerV2GetWorkspaceSize(
    const aclTensor* logits, const aclTensor* targets, const aclTensor* logitLengths,
    const aclTensor* targetLengths, const aclTensor* gradScaleOptional,
    const aclTensor* keptLatticeOptional, int64_t blank, double clamp, bool fusedLogSoftmax,
    double fastemitLambda, double delayPenalty, bool oneSymPerFrame, int64_t reduction,
    int64_t passes, const aclTensor* lossOut, const aclTensor* gradOut, const aclTensor* latticeOut,
    uint64_t* workspaceSize, aclOpExecutor** executor) {
  if (!IsContiguous(lossOut) || !IsContiguous(gradOut) || !IsContiguous(latticeOut))
    return INVALID_PARAMETER;
  return aclnnOptimizedTransducerV2Unchecked(
      logits, targets, logitLengths, targetLengths, gradScaleOptional, keptLatticeOptional, blank,
      clamp, fusedLogSoftmax, fastemitLambda, delayPenalty, oneSymPerFrame, reduction, passes,
      lossOut, gradOut, latticeOut, workspaceSize, executor);
}

}  // extern "C"
