#pragma once

#include "aclnn/acl_meta.h"

inline namespace simulated_cann {

aclnnStatus aclnnMatmulBiasGetWorkspaceSize(const aclTensor* a, const aclTensor* b,
                                            const aclTensor* biasOptional, bool transposeA,
                                            bool transposeB, const aclTensor* out,
                                            uint64_t* workspaceSize, aclOpExecutor** executor);
aclnnStatus aclnnMatmulBias(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                            aclrtStream stream);

}  // namespace simulated_cann
