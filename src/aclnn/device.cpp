#include "aclnn/device.h"

#include "core/float_mode.h"
#include "core/message.h"
#include "core/overlap.h"
#include "core/scratch.h"
#include "core/strided.h"

namespace wavetile::aclnn {
namespace {

void check(int status) {
  if (status == ACL_ERROR_BAD_ALLOC) throw std::bad_alloc();
  if (status != ACL_SUCCESS) {
    throw std::runtime_error(message("ascend-sim: status ", status, ": ", aclGetRecentErrMsg()));
  }
}

DeviceMemory allocate(std::size_t bytes) {
  void* address = nullptr;
  if (bytes > 0) check(aclrtMalloc(&address, bytes, ACL_MEM_MALLOC_HUGE_FIRST));
  return {address, aclrtFree};
}

aclDataType acl_type(DType dtype) {
  constexpr aclDataType types[] = {ACL_FLOAT, ACL_FLOAT16, ACL_BF16,  ACL_INT16,
                                   ACL_INT8,  ACL_UINT8,   ACL_INT32, ACL_INT64};
  return types[static_cast<int>(dtype)];
}

}  // namespace

DeviceTensor::DeviceTensor(DType dtype, const Dims& shape)
    : bytes_(static_cast<std::size_t>(ConstTensorView(nullptr, dtype, shape).element_count() *
                                      size_of(dtype))),
      memory_(allocate(bytes_)),
      tensor_(nullptr, aclDestroyTensor) {
  const auto rank = static_cast<std::uint64_t>(shape.size());
  tensor_.reset(aclCreateTensor(shape.begin(), rank, acl_type(dtype), nullptr, 0, ACL_FORMAT_ND,
                                shape.begin(), rank, memory_.get()));
}

// aclnn has no negative strides, so views are packed on the host.
DeviceTensor::DeviceTensor(const ConstTensorView& source, const Context& context)
    : DeviceTensor(source.dtype(), source.shape()) {
  if (bytes_ == 0) return;
  const bool is_packed = is_contiguous(source);
  const Scratch<std::byte> packed(is_packed ? 0 : static_cast<Index>(bytes_), 1, context);
  if (!is_packed) copy_view(source, {packed.slot(), source.dtype(), source.shape()});
  check(aclrtMemcpy(memory_.get(), bytes_, is_packed ? source.data() : packed.slot(), bytes_,
                    ACL_MEMCPY_HOST_TO_DEVICE));
}

void DeviceTensor::download(const TensorView& destination, const Context& context) const {
  if (bytes_ == 0) return;
  const bool is_packed = is_contiguous(destination);
  const Scratch<std::byte> packed(is_packed ? 0 : static_cast<Index>(bytes_), 1, context);
  check(aclrtMemcpy(is_packed ? destination.data() : packed.slot(), bytes_, memory_.get(), bytes_,
                    ACL_MEMCPY_DEVICE_TO_HOST));
  if (!is_packed) copy_view({packed.slot(), destination.dtype(), destination.shape()}, destination);
}

void call(const FirstPhase& prepare, SecondPhase run, const Context& context) {
  // The simulator computes on this processor, in threads that start in this one's mode.
  const ScopedFloatMode mode(Subnormals::keep);
  std::uint64_t workspace_bytes = 0;
  aclOpExecutor* executor = nullptr;
  check(prepare(&workspace_bytes, &executor));
  const DeviceMemory workspace = allocate(workspace_bytes);
  check(run(workspace.get(), workspace_bytes, executor, context.stream));
  check(aclrtSynchronizeStream(context.stream));
}

}  // namespace wavetile::aclnn
