// What every caller of acl needs.
#pragma once

#include <memory>
#include <new>
#include <stdexcept>

#include "acl/acl.h"
#include "aclnn/acl_meta.h"
#include "ascend/data_type.h"
#include "core/message.h"

namespace wavetile::ascend {

using OwnedMemory = std::unique_ptr<void, aclError (*)(void*)>;
using OwnedTensor = std::unique_ptr<aclTensor, aclnnStatus (*)(const aclTensor*)>;

/// Throws std::bad_alloc, or std::runtime_error with the runtime's reason.
inline void check(int status) {
  if (status == ACL_SUCCESS) return;
  if (status == ACL_ERROR_BAD_ALLOC) throw std::bad_alloc();
  const char* reason = aclGetRecentErrMsg();
  throw std::runtime_error(message("status ", status, ": ", reason != nullptr ? reason : ""));
}

/// Null for no bytes.
inline OwnedMemory allocate(std::size_t bytes) {
  void* address = nullptr;
  if (bytes > 0) check(aclrtMalloc(&address, bytes, ACL_MEM_MALLOC_HUGE_FIRST));
  return {address, aclrtFree};
}

/// A view that starts `offset` elements into `memory`, which has the shape `storage`. Null if acl
/// cannot describe it.
inline OwnedTensor describe(void* memory, DType dtype, const Dims& storage, const Dims& shape,
                            const Dims& strides, std::int64_t offset = 0) {
  return {aclCreateTensor(shape.begin(), static_cast<std::uint64_t>(shape.size()),
                          data_type_of(dtype), strides.begin(), offset, ACL_FORMAT_ND,
                          storage.begin(), static_cast<std::uint64_t>(storage.size()), memory),
          aclDestroyTensor};
}

}  // namespace wavetile::ascend
