#pragma once

#include "aclnn/acl_meta.h"

inline namespace simulated_cann {

aclnnStatus aclnnOptimizedTransducerV2GetWorkspaceSize(
    const aclTensor* logits, const aclTensor* targets, const aclTensor* logitLengths,
    const aclTensor* targetLengths, const aclTensor* gradScaleOptional,
    const aclTensor* keptLatticeOptional, int64_t blank, double clamp, bool fusedLogSoftmax,
    double fastemitLambda, double delayPenalty, bool oneSymPerFrame, int64_t reduction,
    int64_t passes, const aclTensor* lossOut, const aclTensor* gradOut, const aclTensor* latticeOut,
    uint64_t* workspaceSize, aclOpExecutor** executor);
aclnnStatus aclnnOptimizedTransducerV2(void* workspace, uint64_t workspaceSize,
                                       aclOpExecutor* executor, aclrtStream stream);

}  // namespace simulated_cann
