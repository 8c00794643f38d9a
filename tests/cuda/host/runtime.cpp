// The stand-in's devices, streams and memory.
#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "machine.h"

inline namespace host_cuda {

struct Stream {
  int device;
  std::vector<std::function<void()>> queued;
};

struct Pool {
  std::uint64_t kept_bytes;
};

namespace {

constexpr std::array capabilities{90, 80, 75, 70, 120};
// As an H100 has.
constexpr std::size_t memory_bytes = std::size_t{80} << 30U;

struct Block {
  std::size_t bytes;
  int device;
};

std::recursive_mutex one_at_a_time;
std::array<Stream, capabilities.size()> streams{{{0, {}}, {1, {}}, {2, {}}, {3, {}}, {4, {}}}};
std::array<Pool, capabilities.size()> pools;
std::map<const char*, Block> blocks;
int pool_blocks = 0;
thread_local int current_device = 0;

}  // namespace

cudaError_t cudaGetLastError() { return std::exchange(host_cuda_last_error, cudaSuccess); }

const char* cudaGetErrorString(cudaError_t status) {
  return status == cudaErrorInvalidResourceHandle ? "invalid resource handle" : "another error";
}

cudaError_t cudaGetDeviceCount(int* count) {
  *count = capabilities.size();
  return host_cuda_driver_version < CUDART_VERSION ? cudaErrorInsufficientDriver : cudaSuccess;
}

cudaError_t cudaDriverGetVersion(int* version) {
  *version = host_cuda_driver_version;
  return cudaSuccess;
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* /*attributes*/, void (* /*kernel*/)()) {
  return current_device < 3 ? cudaSuccess : cudaErrorNoKernelImageForDevice;
}

cudaError_t cudaGetDevice(int* device) {
  *device = current_device;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  current_device = device;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  const int capability = capabilities.at(static_cast<std::size_t>(device));
  *value = attribute == cudaDevAttrComputeCapabilityMajor ? capability / 10 : capability % 10;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int /*device*/) {
  properties->name = "host stand-in";
  return cudaSuccess;
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* address) {
  const std::scoped_lock lock(one_at_a_time);
  const auto* byte = static_cast<const char*>(address);
  *attributes = {cudaMemoryTypeUnregistered, -1};
  if (auto block = blocks.upper_bound(byte); block != blocks.begin()) {
    --block;
    if (byte < block->first + block->second.bytes) {
      *attributes = {cudaMemoryTypeDevice, block->second.device};
    }
  }
  return cudaSuccess;
}

cudaError_t queue_work(cudaStream_t stream, std::function<void()> work) {
  const std::scoped_lock lock(one_at_a_time);
  if (stream == nullptr) {
    work();
  } else if (stream->device == current_device) {
    stream->queued.push_back(std::move(work));
  } else {
    return cudaErrorInvalidResourceHandle;
  }
  return cudaSuccess;
}

cudaError_t queue_kernel(const cudaLaunchConfig_t& config, const std::function<void()>& thread) {
  if (config.gridDim.x == 0) return cudaErrorInvalidConfiguration;
  return queue_work(config.stream, [=] { run_grid(config.gridDim.x, config.blockDim.x, thread); });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  const std::scoped_lock lock(one_at_a_time);
  if (stream == nullptr) return cudaSuccess;
  host_cuda_waits += stream->queued.empty() ? 0 : 1;
  for (const auto& work : std::exchange(stream->queued, {})) work();
  return cudaSuccess;
}

cudaError_t cudaMallocAsync(void** address, std::size_t bytes, cudaStream_t stream) {
  const std::scoped_lock lock(one_at_a_time);
  if (stream != nullptr && stream->device != current_device) return cudaErrorInvalidResourceHandle;
  if (bytes > memory_bytes || posix_memalign(address, 256, bytes) != 0) {
    return cudaErrorMemoryAllocation;
  }
  std::memset(*address, 0xFF, bytes);  // NaN in every float type.
  host_cuda_adopt(*address, bytes, current_device);
  ++pool_blocks;
  return cudaSuccess;
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* properties) {
  *pool = &pools.at(static_cast<std::size_t>(properties->location.id));
  return cudaSuccess;
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, cudaMemPoolAttr /*attribute*/,
                                    void* value) {
  pool->kept_bytes = *static_cast<std::uint64_t*>(value);
  return cudaSuccess;
}

cudaError_t cudaMallocFromPoolAsync(void** address, std::size_t bytes, cudaMemPool_t pool,
                                    cudaStream_t stream) {
  if (pool - pools.data() != current_device) return cudaErrorInvalidResourceHandle;
  host_cuda_kept_bytes = pool->kept_bytes;
  return cudaMallocAsync(address, bytes, stream);
}

cudaError_t cudaMemsetAsync(void* address, int value, std::size_t bytes, cudaStream_t stream) {
  return queue_work(stream, [=] { std::memset(address, value, bytes); });
}

cudaError_t cudaStreamIsCapturing(cudaStream_t /*stream*/, cudaStreamCaptureStatus* status) {
  *status = host_cuda_is_capturing ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
  return cudaSuccess;
}

cudaError_t cudaFreeAsync(void* address, cudaStream_t stream) {
  return queue_work(stream, [=] {
    host_cuda_adopt(address, 0, -1);
    --pool_blocks;
    std::free(address);
  });
}

/// Host memory is pageable here, so this waits for the stream, as the real one may.
cudaError_t cudaMemcpyAsync(void* destination, const void* source, std::size_t bytes,
                            cudaMemcpyKind /*kind*/, cudaStream_t stream) {
  const cudaError_t status = queue_work(stream, [=] { std::memcpy(destination, source, bytes); });
  cudaStreamSynchronize(stream);
  return status;
}

void host_cuda_adopt(const void* address, std::size_t bytes, int device) {
  const std::scoped_lock lock(one_at_a_time);
  if (device < 0) {
    blocks.erase(static_cast<const char*>(address));
  } else {
    blocks[static_cast<const char*>(address)] = {bytes, device};
  }
}

cudaStream_t host_cuda_stream(int device) { return &streams.at(static_cast<std::size_t>(device)); }

void host_cuda_wait(cudaStream_t stream) { cudaStreamSynchronize(stream); }

int host_cuda_pool_blocks() { return pool_blocks; }

}  // namespace host_cuda
