#pragma once

#include "aclnn/acl_meta.h"

inline namespace simulated_cann {

aclnnStatus aclnnInplaceSigmoidNearestGetWorkspaceSize(aclTensor* selfRef, uint64_t* workspaceSize,
                                                       aclOpExecutor** executor);
aclnnStatus aclnnInplaceSigmoidNearest(void* workspace, uint64_t workspaceSize,
                                       aclOpExecutor* executor, aclrtStream stream);

}  // namespace simulated_cann
