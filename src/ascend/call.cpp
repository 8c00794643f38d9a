#include "ascend/call.h"

#include <algorithm>
#include <exception>
#include <utility>

#include "core/parallel.h"
#include "wavetile/sim/simulator.h"

namespace wavetile::ascend {

void* Call::allocate_bytes(Index bytes) {
  return blocks_.emplace_back(allocate(static_cast<std::size_t>(bytes))).get();
}

void Call::upload(void* destination, const void* source, Index bytes) {
  constexpr Index piece = Index{32} << 20;  // Under a tenth of a second on the simulator.
  for (Index done = 0; done < bytes; done += piece) {
    check_interrupt(context_);
    const auto size = static_cast<std::size_t>(std::min(piece, bytes - done));
    check(aclrtMemcpy(offset_by(destination, done), size, offset_by(source, done), size,
                      ACL_MEMCPY_HOST_TO_DEVICE));
  }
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

void Call::launch_interruptibly(const std::function<aclnnStatus()>& launch) const {
  // aclnn turns exceptions into statuses, so the caller's has to go round it.
  std::exception_ptr interrupt;
  const auto should_stop = [&] {
    try {
      check_interrupt(context_);
    } catch (...) {
      interrupt = std::current_exception();
    }
    return interrupt != nullptr;
  };
  auto earlier = std::exchange(sim::settings().should_stop, should_stop);
  const aclnnStatus status = launch();
  sim::settings().should_stop = std::move(earlier);
  if (interrupt) std::rethrow_exception(interrupt);
  check(status);
}

void Call::run(const FirstPhase& prepare, SecondPhase launch) {
  // The simulator computes on this processor, in threads that start in this one's mode.
  const ScopedFloatMode mode(Subnormals::keep);
  std::uint64_t workspace_bytes = 0;
  aclOpExecutor* executor = nullptr;
  check(prepare(&workspace_bytes, &executor));
  // Only a repeatable executor is ours to free, whether or not the second phase is reached.
  check(aclSetAclOpExecutorRepeatable(executor));
  const std::unique_ptr<aclOpExecutor, aclnnStatus (*)(aclOpExecutor*)> owner(
      executor, aclDestroyAclOpExecutor);
  const OwnedMemory workspace = allocate(workspace_bytes);
  launch_interruptibly(
      [&] { return launch(workspace.get(), workspace_bytes, executor, context_.stream); });
  check(aclrtSynchronizeStream(context_.stream));
  staging_.finish();
}

}  // namespace wavetile::ascend
