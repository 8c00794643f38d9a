// Whether a GPU can run this build's kernels, and if not, what to do.
#include <map>
#include <mutex>

#include "core/message.h"
#include "cuda/backend.h"
#include "cuda/device.h"

namespace wavetile::cuda {
namespace {

// The T4's. CUDA 13 compiles for nothing older.
constexpr int min_compute_capability = 75;

/// It is compiled for the same GPUs as every other kernel.
__global__ void probe() {}

std::string release_of(int version) { return message(version / 1000, '.', version % 1000 / 10); }

std::string why_no_gpu() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (succeeded(status)) return {};
  if (driver_version() == 0) return "backend cuda finds no NVIDIA driver; it needs one, and a GPU";
  if (status == cudaErrorInsufficientDriver) {
    return message("backend cuda was built with CUDA ", release_of(CUDART_VERSION),
                   ", and the NVIDIA driver runs at most CUDA ", release_of(driver_version()),
                   "; update the driver, or reinstall wavetile from source with an older nvcc");
  }
  return message("backend cuda finds no GPU to run on (", cudaGetErrorString(status), ')');
}

std::string why_no_kernels(int device) {
  const int capability = compute_capability(device);
  const std::string gpu =
      message("cuda:", device, " has compute capability ", capability / 10, '.', capability % 10);
  if (capability < min_compute_capability) return gpu + "; backend cuda needs 7.5 or later";
  const ScopedDevice scope(device);
  cudaFuncAttributes attributes{};
  const cudaError_t status = cudaFuncGetAttributes(&attributes, probe);
  // These may pass, and so must not be remembered.
  if (status == cudaErrorMemoryAllocation || status == cudaErrorDevicesUnavailable) check(status);
  if (succeeded(status)) return {};
  return message(gpu, ", and cannot load the kernels that backend cuda was built with (",
                 cudaGetErrorString(status), "); reinstall wavetile from source on this machine");
}

}  // namespace

std::string why_unusable(std::optional<int> device) {
  if (std::string reason = why_no_gpu(); !reason.empty()) return reason;
  int number = device.value_or(0);
  if (!device) check(cudaGetDevice(&number));

  static std::mutex one_at_a_time;
  static std::map<int, std::string> reasons;
  const std::scoped_lock lock(one_at_a_time);
  if (!reasons.contains(number)) reasons.emplace(number, why_no_kernels(number));
  return reasons.at(number);
}

}  // namespace wavetile::cuda
