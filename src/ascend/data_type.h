#pragma once

#include "acl/acl.h"
#include "wavetile/dtype.h"

namespace wavetile::ascend {

/// Static, since a test on an NPU compiles it against CANN's header, and the library against ours.
static inline aclDataType data_type_of(DType dtype) {
  constexpr aclDataType types[] = {ACL_FLOAT, ACL_FLOAT16, ACL_BF16,  ACL_INT16,
                                   ACL_INT8,  ACL_UINT8,   ACL_INT32, ACL_INT64};
  return types[static_cast<int>(dtype)];
}

}  // namespace wavetile::ascend
