#include "device.h"

namespace wavetile::test {
namespace {

aclrtStream stream = nullptr;

}  // namespace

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
      memory_(ascend::allocate(bytes_)),
      tensor_(ascend::describe(memory_.get(), host.view().dtype(), {host.size()}, shape, strides,
                               offset)) {
  if (bytes_ == 0) return;
  check(aclrtMemcpy(memory_.get(), bytes_, host.view().data(), bytes_, ACL_MEMCPY_HOST_TO_DEVICE));
}

const Tensor& OnDevice::fetch() const {
  if (bytes_ == 0) return host_;
  check(aclrtMemcpy(host_.view().data(), bytes_, memory_.get(), bytes_, ACL_MEMCPY_DEVICE_TO_HOST));
  return host_;
}

void Call::run(int launches) const {
  check(status);
  const ascend::OwnedMemory workspace = ascend::allocate(workspace_bytes);
  if (launches > 1) check(aclSetAclOpExecutorRepeatable(executor_));
  for (int i = 0; i < launches; ++i)
    check(run_(workspace.get(), workspace_bytes, executor_, stream));
  check(aclrtSynchronizeStream(stream));
  if (launches > 1) check(aclDestroyAclOpExecutor(executor_));
}

}  // namespace wavetile::test
