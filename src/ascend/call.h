#pragma once

#include <functional>
#include <vector>

#include "ascend/acl_support.h"
#include "core/staging.h"

namespace wavetile::ascend {

/// One aclnn call on tensors that are on the host. A failure throws as `check` does.
class Call : private DeviceMemory {
 public:
  using FirstPhase = std::function<aclnnStatus(uint64_t* workspace_bytes, aclOpExecutor**)>;
  using SecondPhase = aclnnStatus (*)(void*, uint64_t, aclOpExecutor*, aclrtStream);

  explicit Call(const Context& context)
      : context_(context), staging_(*this, Staging::Layout::contiguous, context) {}

  /// As in Staging. The tensors last as long as the call.
  aclTensor* input(const ConstTensorView& view) { return tensor_of(staging_.input(view)); }
  aclTensor* output(const TensorView& view) { return tensor_of(staging_.output(view)); }
  aclTensor* output_over(const TensorView& view, const ConstTensorView& input) {
    return tensor_of(staging_.output_over(view, input));
  }

  /// Runs both phases, waits, and copies the outputs back.
  void run(const FirstPhase& prepare, SecondPhase launch);

 private:
  void* allocate_bytes(Index bytes) override;
  void upload(void* destination, const void* source, Index bytes) override;
  void download(void* destination, const void* source, Index bytes) override;
  aclTensor* tensor_of(const ConstTensorView& staged);

  /// Throws what the caller's `check_interrupt` does.
  void launch_interruptibly(const std::function<aclnnStatus()>& launch) const;

  const Context& context_;
  std::vector<OwnedMemory> blocks_;
  std::vector<OwnedTensor> tensors_;
  Staging staging_;  // Its copies are contiguous, since aclnn has no negative strides.
};

}  // namespace wavetile::ascend
