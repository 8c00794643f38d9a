// AsinGrad through acl and aclnn alone, so that the same source serves a device and the simulator.
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "acl/acl.h"
#include "aclnn_asin_grad.h"

namespace {

void check(int status) {
  if (status == ACL_SUCCESS) return;
  const char* reason = aclGetRecentErrMsg();
  std::fprintf(stderr, "status %d: %s\n", status, reason != nullptr ? reason : "");
  std::exit(EXIT_FAILURE);
}

struct DeviceVector {
  explicit DeviceVector(const std::vector<float>& values) : bytes(values.size() * sizeof(float)) {
    const auto length = static_cast<int64_t>(values.size());
    const int64_t stride = 1;
    check(aclrtMalloc(&memory, bytes, ACL_MEM_MALLOC_HUGE_FIRST));
    check(aclrtMemcpy(memory, bytes, values.data(), bytes, ACL_MEMCPY_HOST_TO_DEVICE));
    tensor = aclCreateTensor(&length, 1, ACL_FLOAT, &stride, 0, ACL_FORMAT_ND, &length, 1, memory);
  }
  ~DeviceVector() {
    aclDestroyTensor(tensor);
    aclrtFree(memory);
  }
  DeviceVector(const DeviceVector&) = delete;
  DeviceVector& operator=(const DeviceVector&) = delete;

  size_t bytes;
  void* memory = nullptr;
  aclTensor* tensor = nullptr;
};

void print_gradient(aclrtStream stream) {
  std::vector<float> result(3);
  const DeviceVector y({0.0F, 0.6F, -0.8F});
  const DeviceVector dy({1.0F, 2.0F, 3.0F});
  const DeviceVector z(result);

  uint64_t workspaceSize = 0;
  aclOpExecutor* executor = nullptr;
  void* workspace = nullptr;
  check(aclnnAsinGradGetWorkspaceSize(y.tensor, dy.tensor, z.tensor, &workspaceSize, &executor));
  if (workspaceSize > 0) check(aclrtMalloc(&workspace, workspaceSize, ACL_MEM_MALLOC_HUGE_FIRST));
  check(aclnnAsinGrad(workspace, workspaceSize, executor, stream));
  check(aclrtSynchronizeStream(stream));
  if (workspace != nullptr) check(aclrtFree(workspace));

  check(aclrtMemcpy(result.data(), z.bytes, z.memory, z.bytes, ACL_MEMCPY_DEVICE_TO_HOST));
  std::printf("z = %g %g %g\n", result[0], result[1], result[2]);
}

}  // namespace

int main() {
  aclrtStream stream = nullptr;
  check(aclInit(nullptr));
  check(aclrtSetDevice(0));
  check(aclrtCreateStream(&stream));
  print_gradient(stream);
  check(aclrtDestroyStream(stream));
  check(aclrtResetDevice(0));
  check(aclFinalize());
}
