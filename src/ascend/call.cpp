#include "ascend/call.h"

#include "core/float_mode.h"

namespace wavetile::ascend {

void* Call::allocate_bytes(Index bytes) {
  return blocks_.emplace_back(allocate(static_cast<std::size_t>(bytes))).get();
}

void Call::upload(void* destination, const void* source, Index bytes) {
  const auto size = static_cast<std::size_t>(bytes);
  check(aclrtMemcpy(destination, size, source, size, ACL_MEMCPY_HOST_TO_DEVICE));
}

void Call::download(void* destination, const void* source, Index bytes) {
  const auto size = static_cast<std::size_t>(bytes);
  check(aclrtMemcpy(destination, size, source, size, ACL_MEMCPY_DEVICE_TO_HOST));
}

aclTensor* Call::tensor_of(const ConstTensorView& staged) {
  // An empty tensor is not staged, and acl has no type for one that is only read.
  void* const memory = staged.element_count() > 0 ? const_cast<void*>(staged.data()) : nullptr;
  const Dims& shape = staged.shape();
  return tensors_
      .emplace_back(describe(memory, staged.dtype(), shape, shape, contiguous_strides(shape)))
      .get();
}

void Call::run(const FirstPhase& prepare, SecondPhase launch) {
  // The simulator computes on this processor, in threads that start in this one's mode.
  const ScopedFloatMode mode(Subnormals::keep);
  std::uint64_t workspace_bytes = 0;
  aclOpExecutor* executor = nullptr;
  check(prepare(&workspace_bytes, &executor));
  const OwnedMemory workspace = allocate(workspace_bytes);
  check(launch(workspace.get(), workspace_bytes, executor, stream_));
  check(aclrtSynchronizeStream(stream_));
  staging_.finish();
}

}  // namespace wavetile::ascend
