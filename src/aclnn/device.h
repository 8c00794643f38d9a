// Owning wrappers around acl and aclnn. A failed call throws std::bad_alloc or std::runtime_error.
#pragma once

#include <functional>
#include <memory>

#include "aclnn/acl_meta.h"
#include "wavetile/context.h"
#include "wavetile/tensor_view.h"

namespace wavetile::aclnn {

using DeviceMemory = std::unique_ptr<void, aclError (*)(void*)>;

/// A contiguous tensor on the device.
class DeviceTensor {
 public:
  /// Its elements are not written yet.
  DeviceTensor(DType dtype, const Dims& shape);
  /// A copy of `source`.
  DeviceTensor(const ConstTensorView& source, const Context& context);

  aclTensor* get() const { return tensor_.get(); }
  void download(const TensorView& destination, const Context& context) const;

 private:
  std::size_t bytes_;
  DeviceMemory memory_;
  std::unique_ptr<aclTensor, aclnnStatus (*)(const aclTensor*)> tensor_;
};

using FirstPhase = std::function<aclnnStatus(uint64_t* workspace_bytes, aclOpExecutor**)>;
using SecondPhase = aclnnStatus (*)(void*, uint64_t, aclOpExecutor*, aclrtStream);

/// Runs both phases of an aclnn call, and waits for the result.
void call(const FirstPhase& prepare, SecondPhase run, const Context& context);

}  // namespace wavetile::aclnn
