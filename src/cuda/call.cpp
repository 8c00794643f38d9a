#include "cuda/call.h"

#include "core/message.h"
#include "wavetile/error.h"

namespace wavetile::cuda {
namespace {

constexpr int min_compute_capability = 80;

/// `nullopt` means the current device.
std::optional<int> choose_gpu(std::string_view operator_name, Device home) {
  int count = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&count); status != cudaSuccess) {
    throw ArgumentError(message(operator_name, ": backend cuda finds no GPU to run on (",
                                cudaGetErrorString(status),
                                "); it needs one, and a recent NVIDIA driver"));
  }
  return home.type == DeviceType::cuda ? std::optional(home.index) : std::nullopt;
}

}  // namespace

Call::Call(std::string_view operator_name, Device home, const Context& context)
    : device_(choose_gpu(operator_name, home)),
      capability_(compute_capability(device())),
      workspace_(context) {
  if (capability_ < min_compute_capability) {
    throw ArgumentError(message(operator_name, ": cuda:", device(), " has compute capability ",
                                capability_ / 10, '.', capability_ % 10,
                                "; backend cuda needs 8.0 or later"));
  }
}

}  // namespace wavetile::cuda
