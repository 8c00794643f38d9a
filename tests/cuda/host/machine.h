// What tests can do to the stand-in for CUDA. It has five GPUs: of compute capability 9.0, 8.0, 7.5
// and 7.0, and one of 12.0 that the build has no kernels for. The null stream runs work at once,
// and any other only when it is waited for.
#pragma once

#include <cuda_runtime.h>

#include <memory>
#include <vector>

inline namespace host_cuda {

/// Runs a kernel now, in blocks of `count` threads, and aborts on what a GPU leaves undefined: a
/// barrier or a shuffle that some of its threads never reach.
void run_grid(unsigned blocks, unsigned count, const std::function<void()>& thread);

/// For work that is not a kernel. Like a launch, it fails on another GPU's stream.
cudaError_t queue_work(cudaStream_t stream, std::function<void()> work);

/// How often cuBLAS has been asked for a product.
inline int host_cuda_products = 0;
/// The newest CUDA that the driver runs.
inline int host_cuda_driver_version = CUDART_VERSION;
/// How often the host has waited for work on a stream.
inline int host_cuda_waits = 0;
/// What the last pool to be used keeps when the host waits.
inline std::uint64_t host_cuda_kept_bytes = 0;
inline bool host_cuda_is_capturing = false;
inline thread_local cudaError_t host_cuda_last_error = cudaSuccess;

// Python's tests call these through ctypes.
extern "C" {
#pragma GCC visibility push(default)

/// Makes host memory count as a GPU's, until it is given to a `device` of -1.
void host_cuda_adopt(const void* address, std::size_t bytes, int device);

/// The one stream of its own that each GPU has.
cudaStream_t host_cuda_stream(int device);
void host_cuda_wait(cudaStream_t stream);

/// The blocks that CUDA's pools have out.
int host_cuda_pool_blocks();

#pragma GCC visibility pop
}

/// Memory that counts as a GPU's for as long as this lasts.
class Adoption {
 public:
  void add(const void* address, std::size_t bytes, int device) {
    if (address == nullptr) return;  // An empty tensor's.
    addresses_.emplace_back(address, [](const void* each) { host_cuda_adopt(each, 0, -1); });
    host_cuda_adopt(address, bytes, device);
  }

 private:
  std::vector<std::unique_ptr<const void, void (*)(const void*)>> addresses_;
};

}  // namespace host_cuda
