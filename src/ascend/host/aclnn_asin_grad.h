#pragma once

#include "aclnn/acl_meta.h"

inline namespace simulated_cann {

aclnnStatus aclnnAsinGradGetWorkspaceSize(const aclTensor* y, const aclTensor* dy,
                                          const aclTensor* out, uint64_t* workspaceSize,
                                          aclOpExecutor** executor);
aclnnStatus aclnnAsinGrad(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                          aclrtStream stream);

}  // namespace simulated_cann
