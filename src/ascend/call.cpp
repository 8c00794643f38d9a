#include "ascend/call.h"

#include <algorithm>
#include <exception>
#include <limits>
#include <utility>

#include "ascend/data_type.h"
#include "core/host_access.h"
#include "core/message.h"
#include "core/overlap.h"
#include "core/parallel.h"
#include "wavetile/error.h"
#include "wavetile/sim/simulator.h"

namespace wavetile::ascend {
namespace {

// What aclnn asks of a tensor's storage.
constexpr std::size_t storage_alignment = 32;
// Copies run fastest from multiples of this.
constexpr std::size_t scratch_alignment = 512;
// ACL_ERROR_RT_MEMORY_ALLOCATION.
constexpr int out_of_device_memory = 207001;

}  // namespace

Call::Call(std::string_view operator_name, Device home, const Context& context)
    : operator_name_(operator_name), context_(context), acl_(is_simulated_ ? simulator() : cann()) {
  if (is_simulated_) return;
  if (home.type != DeviceType::ascend) {
    throw ArgumentError(message(
        operator_name, ": the tensors are on the host; backend ascend needs them on an NPU"));
  }
  std::int32_t current = 0;
  const bool has_current = acl_.get_device(&current) == ACL_SUCCESS;
  if (has_current && current == home.index) return;
  check(acl_.set_device(home.index));
  if (has_current) device_to_restore_ = current;
}

Call::~Call() {
  for (const aclTensor* tensor : tensors_) acl_.destroy_tensor(tensor);
  for (const auto& [data, bytes] : blocks_) {
    if (allocator_ != nullptr) {
      allocator_->deallocate(data, bytes, scratch_alignment);
    } else {
      acl_.free(data);
    }
  }
  if (device_to_restore_) acl_.set_device(*device_to_restore_);
}

void Call::check(int status) const {
  if (status == ACL_SUCCESS) return;
  if (status == ACL_ERROR_BAD_ALLOC || status == out_of_device_memory) throw std::bad_alloc();
  const char* reason = acl_.recent_error();
  throw std::runtime_error(message(name_of(context_.backend), ": status ", status, ": ",
                                   reason != nullptr ? reason : ""));
}

void Call::refuse_capture(std::string_view reason) const {
  // CANN does not answer for the default stream, which cannot be captured.
  if (context_.stream == nullptr) return;
  aclmdlRICaptureStatus status = ACL_MODEL_RI_CAPTURE_STATUS_NONE;
  aclmdlRI graph = nullptr;
  // It fails where the driver has no graphs.
  if (acl_.describe_capture(context_.stream, &status, &graph) != ACL_SUCCESS ||
      status == ACL_MODEL_RI_CAPTURE_STATUS_NONE) {
    return;
  }
  throw ArgumentError(message(
      operator_name_, ": the stream is capturing a graph, which cannot hold this call: ", reason));
}

void* Call::allocate_bytes(Index bytes) {
  blocks_.reserve(blocks_.size() + 1);
  Block block{nullptr, static_cast<std::size_t>(bytes)};
  if (allocator_ != nullptr) {
    block.data = allocator_->allocate(block.bytes, scratch_alignment);
  } else {
    refuse_capture("with no allocator in the context, it would wait to free its workspace");
    check(acl_.allocate(&block.data, block.bytes, ACL_MEM_MALLOC_HUGE_FIRST));
  }
  return blocks_.emplace_back(block).data;
}

void Call::upload(void* destination, const void* source, Index bytes) {
  // The copy is not ordered with the stream, whose earlier work may still be using this memory.
  check(acl_.wait(context_.stream));
  constexpr Index piece = Index{32} << 20;  // Under a tenth of a second on the simulator.
  for (Index done = 0; done < bytes; done += piece) {
    check_interrupt(context_);
    const auto size = static_cast<std::size_t>(std::min(piece, bytes - done));
    check(acl_.copy(offset_by(destination, done), size, offset_by(source, done), size,
                    ACL_MEMCPY_HOST_TO_DEVICE));
  }
}

void Call::download(void* destination, const void* source, Index bytes) {
  check(acl_.wait(context_.stream));
  const auto size = static_cast<std::size_t>(bytes);
  check(acl_.copy(destination, size, source, size, ACL_MEMCPY_DEVICE_TO_HOST));
}

aclTensor* Call::input(std::string_view name, const ConstTensorView& view) {
  if (is_on_host(view) && view.element_count() > 0)
    refuse_capture(
        message(name, " is on the host, so every replay would reuse its present values"));
  const ConstTensorView staged = staging_.input(view);
  for (int axis = 0; axis < staged.rank(); ++axis) {
    if (staged.element_count() > 0 && staged.size(axis) > 1 && staged.stride(axis) < 0) {
      throw ArgumentError(message(operator_name_, ": ", name, " has strides ", view.strides(),
                                  "; on ascend none may be negative"));
    }
  }
  return describe(staged);
}

aclTensor* Call::output_over(std::string_view name, const TensorView& view,
                             const ConstTensorView& input) {
  const TensorView staged = staging_.output_over(view, input);
  if (staged.element_count() > 0 && !is_contiguous(staged)) {
    throw ArgumentError(message(operator_name_, ": ", name, " has strides ", view.strides(),
                                "; on ascend it must be contiguous"));
  }
  return describe(staged);
}

aclTensor* Call::describe(const ConstTensorView& view) {
  const Dims& shape = view.shape();
  const bool is_empty = view.element_count() == 0;
  Dims strides = contiguous_strides(shape);
  Index span = is_empty ? 0 : 1;
  for (int axis = 0; axis < view.rank() && !is_empty; ++axis) {
    if (shape[axis] > 1) strides[axis] = view.stride(axis);
    span += (shape[axis] - 1) * strides[axis];
  }
  // A view may start anywhere, so we tell aclnn that its storage starts at the aligned address
  // below it.
  const auto skipped = static_cast<Index>(
      is_empty ? 0 : reinterpret_cast<std::uintptr_t>(view.data()) % storage_alignment);
  const Index offset = skipped / size_of(view.dtype());
  const Index storage = offset + span;
  // acl has no type for a tensor that is only read.
  void* const memory =
      is_empty ? nullptr : const_cast<std::byte*>(offset_by(view.data(), -skipped));
  tensors_.reserve(tensors_.size() + 1);
  aclTensor* const tensor = acl_.create_tensor(
      shape.begin(), static_cast<std::uint64_t>(shape.size()), data_type_of(view.dtype()),
      strides.begin(), offset, ACL_FORMAT_ND, &storage, 1, memory);
  if (tensor == nullptr) check(ACL_ERROR_INVALID_PARAM);
  return tensors_.emplace_back(tensor);
}

void Call::simulate(const std::function<aclnnStatus()>& launch) const {
  // aclnn turns exceptions into statuses, so one from the caller's `check_interrupt` is saved and
  // rethrown afterwards.
  std::exception_ptr interrupt;
  const auto should_stop = [&] {
    try {
      check_interrupt(context_);
    } catch (...) {
      interrupt = std::current_exception();
    }
    return interrupt != nullptr;
  };
  sim::Settings ours = sim::settings();
  ours.should_stop = should_stop;
  // The limit is for endless loops. Our kernels have none, and a large shape could reach it.
  ours.limit = std::numeric_limits<std::uint64_t>::max();
  sim::Settings earlier = std::exchange(sim::settings(), std::move(ours));
  const aclnnStatus status = launch();
  sim::settings() = std::move(earlier);
  if (interrupt) std::rethrow_exception(interrupt);
  check(status);
}

void Call::run_phases(const FirstPhase& prepare, SecondPhase launch) {
  // The simulator computes on this processor, in threads that start in this one's mode.
  const ScopedFloatMode mode(Subnormals::keep);
  std::uint64_t workspace_bytes = 0;
  aclOpExecutor* executor = nullptr;
  check(prepare(&workspace_bytes, &executor));
  void* workspace = nullptr;
  try {
    if (workspace_bytes > 0) workspace = allocate_bytes(static_cast<Index>(workspace_bytes));
  } catch (...) {
    // The second phase would have freed the executor. We may free one only after making it
    // repeatable.
    if (acl_.make_executor_repeatable(executor) == ACL_SUCCESS) acl_.destroy_executor(executor);
    throw;
  }
  const auto second_phase = [&] {
    return launch(workspace, workspace_bytes, executor, context_.stream);
  };
  is_simulated_ ? simulate(second_phase) : check(second_phase());
  if (allocator_ == nullptr && !blocks_.empty()) check(acl_.wait(context_.stream));
  staging_.finish();
}

}  // namespace wavetile::ascend
