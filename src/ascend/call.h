#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "ascend/acl.h"
#include "core/staging.h"

namespace wavetile::ascend {

/// One aclnn call. A failure throws std::bad_alloc, or std::runtime_error with the runtime's
/// reason.
class Call : private DeviceMemory {
 public:
  /// `home` is where the tensors are. Its NPU is the thread's current one while this lasts.
  Call(std::string_view operator_name, Device home, const Context& context);
  ~Call() override;
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  const Acl& acl() const { return acl_; }

  /// These work as Staging's do. They refuse a layout that aclnn would get wrong, and their results
  /// last as long as the call.
  aclTensor* input(std::string_view name, const ConstTensorView& view);
  aclTensor* output(std::string_view name, const TensorView& view) {
    return output_over(name, view, view);
  }
  aclTensor* output_over(std::string_view name, const TensorView& view,
                         const ConstTensorView& input);

  /// Throws an ArgumentError with this reason if the stream's work is being captured into a graph.
  void refuse_capture(std::string_view reason) const;

  /// Runs both phases. It waits only if it has results to copy back or memory of its own to free.
  template <auto Prepare, class... Arguments>
  void run(const Operator<Prepare>& entry, Arguments... arguments) {
    run_phases(std::bind_front(entry.prepare, arguments...), entry.launch);
  }

 private:
  using FirstPhase = std::function<aclnnStatus(uint64_t* workspace_bytes, aclOpExecutor**)>;
  using SecondPhase = decltype(&aclnnAsinGrad);

  struct Block {
    void* data;
    std::size_t bytes;
  };

  void check(int status) const;
  void* allocate_bytes(Index bytes) override;
  void upload(void* destination, const void* source, Index bytes) override;
  void download(void* destination, const void* source, Index bytes) override;
  aclTensor* describe(const ConstTensorView& view);
  void run_phases(const FirstPhase& prepare, SecondPhase launch);
  /// Throws what the caller's `check_interrupt` does.
  void simulate(const std::function<aclnnStatus()>& launch) const;

  std::string_view operator_name_;
  const Context& context_;
  bool is_simulated_ = context_.backend == Backend::ascend_sim;
  const Acl& acl_;
  /// Null on the simulator, where the context's allocator gives host memory.
  std::pmr::memory_resource* allocator_ = is_simulated_ ? nullptr : context_.allocator;
  std::optional<std::int32_t> device_to_restore_;
  std::vector<Block> blocks_;
  std::vector<aclTensor*> tensors_;
  // Its copies are contiguous, since aclnn has no negative strides.
  Staging staging_{*this, Staging::Layout::contiguous, is_simulated_ ? context_ : Context{}};
};

}  // namespace wavetile::ascend
