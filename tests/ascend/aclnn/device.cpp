#include "device.h"

#include <chrono>

namespace wavetile::test {
namespace {

aclrtStream stream = nullptr;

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

void check(int status) {
  if (status == ACL_SUCCESS) return;
  const char* reason = aclGetRecentErrMsg();
  throw std::runtime_error("status " + std::to_string(status) + ": " +
                           (reason != nullptr ? reason : ""));
}

Device::Device() {
  check(aclInit(nullptr));
  check(aclrtSetDevice(0));
  check(aclrtCreateStream(&stream));
}

Device::~Device() {
  aclrtDestroyStream(stream);
  aclrtResetDevice(0);
  aclFinalize();
}

OnDevice::OnDevice(const Tensor& host)
    : OnDevice(host, host.view().shape(), host.view().strides(), 0) {}

OnDevice::OnDevice(const Tensor& host, const Dims& shape, const Dims& strides, Index offset)
    : host_(host),
      bytes_(host.size() * size_of(host.view().dtype())),
      memory_(allocate(bytes_)),
      tensor_(nullptr, aclDestroyTensor) {
  const int64_t storage = host.size();
  tensor_.reset(aclCreateTensor(shape.begin(), shape.size(), acl_type(host.view().dtype()),
                                strides.begin(), offset, ACL_FORMAT_ND, &storage, 1,
                                memory_.get()));
  if (bytes_ == 0) return;
  check(aclrtMemcpy(memory_.get(), bytes_, host.view().data(), bytes_, ACL_MEMCPY_HOST_TO_DEVICE));
}

const Tensor& OnDevice::fetch() const {
  if (bytes_ == 0) return host_;
  check(aclrtMemcpy(host_.view().data(), bytes_, memory_.get(), bytes_, ACL_MEMCPY_DEVICE_TO_HOST));
  return host_;
}

double Call::run(int launches) const {
  check(status);
  const DeviceMemory workspace = allocate(workspace_bytes);
  if (launches > 1) check(aclSetAclOpExecutorRepeatable(executor_));
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < launches; ++i)
    check(run_(workspace.get(), workspace_bytes, executor_, stream));
  check(aclrtSynchronizeStream(stream));
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  if (launches > 1) check(aclDestroyAclOpExecutor(executor_));
  return elapsed.count();
}

}  // namespace wavetile::test
