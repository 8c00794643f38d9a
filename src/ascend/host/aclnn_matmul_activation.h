#pragma once

#include "aclnn/acl_meta.h"

inline namespace simulated_cann {

aclnnStatus aclnnMatmulActivationGetWorkspaceSize(const aclTensor* a, const aclTensor* b,
                                                  const aclTensor* biasOptional, int64_t activation,
                                                  double alpha, bool transposeA, bool transposeB,
                                                  const aclTensor* out, uint64_t* workspaceSize,
                                                  aclOpExecutor** executor);
aclnnStatus aclnnMatmulActivation(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                                  aclrtStream stream);

}  // namespace simulated_cann
