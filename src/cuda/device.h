// The CUDA runtime, with exceptions for its errors.
#pragma once

#include <cuda_runtime.h>

#include <optional>

#include "core/arithmetic.h"
#include "cuda/plan.h"
#include "wavetile/tensor_view.h"

namespace wavetile::cuda {

/// A failure is also kept as the thread's last error, where the next launch would find it, so this
/// clears it.
bool succeeded(cudaError_t status);

/// Throws std::bad_alloc if memory ran out, and std::runtime_error for any other failure.
void check(cudaError_t status);

/// The newest release of CUDA that the driver runs, such as 12040 for 12.4, or 0 without a driver.
int driver_version();

/// The compute capability, such as 90 for 9.0.
int compute_capability(int device);

/// Whether a CUDA graph is recording the stream's work.
bool is_capturing(cudaStream_t stream);

void fill_with_zeros(void* data, Index bytes, cudaStream_t stream);

/// Makes a GPU the calling thread's current one while it lasts.
class ScopedDevice {
 public:
  /// Without a `device`, keeps the current one.
  explicit ScopedDevice(std::optional<int> device);
  ~ScopedDevice();
  ScopedDevice(const ScopedDevice&) = delete;
  ScopedDevice& operator=(const ScopedDevice&) = delete;

  int number() const { return device_; }

 private:
  int previous_ = 0;
  int device_ = 0;
};

struct Grid {
  Index blocks;
  int threads;
};

inline Grid thread_for_each(Index items) { return {ceil_div(items, block_threads), block_threads}; }

cudaLaunchConfig_t launch_config(const Grid& grid, cudaStream_t stream);

/// An empty grid launches nothing.
template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), const Grid& grid, cudaStream_t stream,
            const Arguments&... arguments) {
  if (grid.blocks == 0) return;
  const cudaLaunchConfig_t config = launch_config(grid, stream);
  check(cudaLaunchKernelEx(&config, kernel, arguments...));
}

}  // namespace wavetile::cuda
