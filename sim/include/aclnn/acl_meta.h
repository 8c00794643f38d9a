#pragma once

#include "acl/acl.h"

inline namespace simulated_cann {

struct aclTensor;
struct aclOpExecutor;
using aclnnStatus = int32_t;

/// Strides and the offset count elements, and are not negative. Null strides mean contiguous.
/// Returns null for a view that does not fit its storage.
aclTensor* aclCreateTensor(const int64_t* viewDims, uint64_t viewDimsNum, aclDataType dataType,
                           const int64_t* stride, int64_t offset, aclFormat format,
                           const int64_t* storageDims, uint64_t storageDimsNum, void* tensorData);
aclnnStatus aclDestroyTensor(const aclTensor* tensor);
/// Each of these gives a new array, for the caller to `delete[]`.
aclnnStatus aclGetViewShape(const aclTensor* tensor, int64_t** viewDims, uint64_t* viewDimsNum);
aclnnStatus aclGetViewStrides(const aclTensor* tensor, int64_t** stridesValue,
                              uint64_t* stridesNum);

/// The second phase of a call frees its executor, unless that was made repeatable.
aclnnStatus aclSetAclOpExecutorRepeatable(aclOpExecutor* executor);
aclnnStatus aclDestroyAclOpExecutor(aclOpExecutor* executor);

}  // namespace simulated_cann
