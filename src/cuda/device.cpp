#include "cuda/device.h"

#include <limits>
#include <new>

#include "core/message.h"
#include "cuda/backend.h"

namespace wavetile::cuda {

bool succeeded(cudaError_t status) {
  if (status != cudaSuccess) cudaGetLastError();
  return status == cudaSuccess;
}

void check(cudaError_t status) {
  if (succeeded(status)) return;
  if (status == cudaErrorMemoryAllocation) throw std::bad_alloc();
  throw std::runtime_error(message("CUDA failed: ", cudaGetErrorString(status)));
}

Device locate(const ConstTensorView& view) {
  cudaPointerAttributes memory{};
  if (view.element_count() == 0 || !succeeded(cudaPointerGetAttributes(&memory, view.data())) ||
      (memory.type != cudaMemoryTypeDevice && memory.type != cudaMemoryTypeManaged)) {
    return {DeviceType::host};
  }
  return {DeviceType::cuda, memory.device};
}

int driver_version() {
  int version = 0;
  cudaDriverGetVersion(&version);
  return version;
}

int compute_capability(int device) {
  int major = 0;
  int minor = 0;
  check(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, device));
  check(cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, device));
  return 10 * major + minor;
}

bool is_capturing(cudaStream_t stream) {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  check(cudaStreamIsCapturing(stream, &status));
  return status != cudaStreamCaptureStatusNone;
}

void fill_with_zeros(void* data, Index bytes, cudaStream_t stream) {
  if (bytes > 0) check(cudaMemsetAsync(data, 0, static_cast<std::size_t>(bytes), stream));
}

std::vector<std::string> device_names() {
  int count = 0;
  if (!succeeded(cudaGetDeviceCount(&count))) return {};
  std::vector<std::string> names;
  for (int device = 0; device < count; ++device) {
    cudaDeviceProp properties{};
    check(cudaGetDeviceProperties(&properties, device));
    names.emplace_back(properties.name);
  }
  return names;
}

ScopedDevice::ScopedDevice(std::optional<int> device) {
  check(cudaGetDevice(&previous_));
  device_ = device.value_or(previous_);
  // Set it even if it is current, since a new thread has no context until then, and cuBLAS would
  // then take the first GPU.
  check(cudaSetDevice(device_));
}

ScopedDevice::~ScopedDevice() {
  if (device_ != previous_) succeeded(cudaSetDevice(previous_));
}

cudaLaunchConfig_t launch_config(const Grid& grid, cudaStream_t stream) {
  if (grid.blocks > std::numeric_limits<int>::max()) check(cudaErrorInvalidConfiguration);
  cudaLaunchConfig_t config{};
  config.gridDim.x = static_cast<unsigned>(grid.blocks);
  config.blockDim.x = static_cast<unsigned>(grid.threads);
  config.gridDim.y = config.gridDim.z = config.blockDim.y = config.blockDim.z = 1;
  config.stream = stream;
  return config;
}

}  // namespace wavetile::cuda
