#pragma once

#include "aclnn/acl_meta.h"

inline namespace simulated_cann {

aclnnStatus aclnnOptimizedTransducerGetWorkspaceSize(
    const aclTensor* logits, const aclTensor* targets, const aclTensor* logitLengths,
    const aclTensor* targetLengths, const aclTensor* gradScaleOptional, int64_t blank, double clamp,
    bool fusedLogSoftmax, double fastemitLambda, double delayPenalty, bool oneSymPerFrame,
    const aclTensor* lossOut, const aclTensor* gradOutOptional, uint64_t* workspaceSize,
    aclOpExecutor** executor);
aclnnStatus aclnnOptimizedTransducer(void* workspace, uint64_t workspaceSize,
                                     aclOpExecutor* executor, aclrtStream stream);

}  // namespace simulated_cann
