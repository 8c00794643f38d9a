// Stands in for CUDA on a host, as far as src/cuda uses it, so that those sources compile as C++
// and run in tests. The names are NVIDIA's.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <tuple>

// NOLINTBEGIN(bugprone-reserved-identifier)
#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __grid_constant__
// One block runs at a time.
#define __shared__ static
#define CUDART_VERSION 13000

// PyTorch loads the real runtime, whose functions must not take the place of these.
inline namespace host_cuda {

enum cudaError_t {
  cudaSuccess,
  cudaErrorMemoryAllocation,
  cudaErrorInvalidConfiguration,
  cudaErrorInvalidResourceHandle,
  cudaErrorInsufficientDriver,
  cudaErrorDevicesUnavailable,
  cudaErrorNoKernelImageForDevice
};
enum cudaMemoryType { cudaMemoryTypeUnregistered, cudaMemoryTypeDevice, cudaMemoryTypeManaged };
enum cudaMemcpyKind { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost };
enum cudaDeviceAttr { cudaDevAttrComputeCapabilityMajor, cudaDevAttrComputeCapabilityMinor };
enum cudaStreamCaptureStatus { cudaStreamCaptureStatusNone, cudaStreamCaptureStatusActive };
enum cudaMemAllocationType { cudaMemAllocationTypePinned };
enum cudaMemLocationType { cudaMemLocationTypeDevice };
enum cudaMemPoolAttr { cudaMemPoolAttrReleaseThreshold };

struct dim3 {
  unsigned x;
  unsigned y;
  unsigned z;
};
using cudaStream_t = struct Stream*;
struct cudaLaunchConfig_t {
  dim3 gridDim;
  dim3 blockDim;
  cudaStream_t stream;
};
struct cudaPointerAttributes {
  cudaMemoryType type;
  int device;
};
using cudaMemPool_t = struct Pool*;
struct cudaMemPoolProps {
  cudaMemAllocationType allocType;
  struct {
    cudaMemLocationType type;
    int id;
  } location;
};
struct cudaFuncAttributes {};
struct cudaDeviceProp {
  const char* name;
};

cudaError_t cudaGetLastError();
const char* cudaGetErrorString(cudaError_t status);
cudaError_t cudaDriverGetVersion(int* version);
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, void (*kernel)());
cudaError_t cudaGetDeviceCount(int* count);
cudaError_t cudaGetDevice(int* device);
cudaError_t cudaSetDevice(int device);
cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device);
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device);
cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* address);
cudaError_t cudaMallocAsync(void** address, std::size_t bytes, cudaStream_t stream);
cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* properties);
cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void* value);
cudaError_t cudaMallocFromPoolAsync(void** address, std::size_t bytes, cudaMemPool_t pool,
                                    cudaStream_t stream);
cudaError_t cudaMemsetAsync(void* address, int value, std::size_t bytes, cudaStream_t stream);
cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status);
cudaError_t cudaFreeAsync(void* address, cudaStream_t stream);
cudaError_t cudaMemcpyAsync(void* destination, const void* source, std::size_t bytes,
                            cudaMemcpyKind kind, cudaStream_t stream);
cudaError_t cudaStreamSynchronize(cudaStream_t stream);

/// `thread` is what each thread of the grid runs.
cudaError_t queue_kernel(const cudaLaunchConfig_t& config, const std::function<void()>& thread);

template <class... Parameters, class... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...),
                               const Arguments&... arguments) {
  return queue_kernel(*config, [kernel, copies = std::tuple<Parameters...>(arguments...)] {
    std::apply(kernel, copies);
  });
}

extern dim3 threadIdx;
extern dim3 blockIdx;
extern dim3 blockDim;

int __syncthreads_and(int predicate);
inline void __syncthreads() { __syncthreads_and(1); }

/// What the lane `source` passed, once the whole warp has called this.
std::uint64_t exchange_in_warp(unsigned mask, std::uint64_t bits, unsigned source);

template <class Value>
Value __shfl_sync(unsigned mask, Value value, int source) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  bits = exchange_in_warp(mask, bits, static_cast<unsigned>(source) % 32);
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

template <class Value>
Value __shfl_xor_sync(unsigned mask, Value value, int distance) {
  return __shfl_sync(mask, value, static_cast<int>(threadIdx.x) ^ distance);
}

template <class Value>
Value __shfl_up_sync(unsigned mask, Value value, unsigned distance) {
  const unsigned lane = threadIdx.x % 32;
  return __shfl_sync(mask, value, static_cast<int>(lane < distance ? lane : lane - distance));
}

/// Each hexadecimal digit of `choice` names a byte of the two words.
inline unsigned __byte_perm(unsigned low, unsigned high, unsigned choice) {
  const std::uint64_t bytes = std::uint64_t{high} << 32U | low;
  unsigned result = 0;
  for (unsigned i = 0; i < 4; ++i) {
    result |= static_cast<unsigned>(bytes >> (choice >> 4 * i & 7U) * 8 & 0xFFU) << 8 * i;
  }
  return result;
}

inline unsigned __float_as_uint(float value) { return std::bit_cast<unsigned>(value); }
inline float __uint_as_float(unsigned bits) { return std::bit_cast<float>(bits); }
inline long long __double_as_longlong(double value) { return std::bit_cast<long long>(value); }
inline double __longlong_as_double(long long bits) { return std::bit_cast<double>(bits); }

}  // namespace host_cuda

// The C library declares an __expf of its own.
#include <cmath>
#define __expf approximate_exp
#define __fdividef approximate_quotient
// NOLINTEND(bugprone-reserved-identifier)

/// Moves a normal number by up to 2 ulp, the error that NVIDIA allows its special function units,
/// in a way that follows from the number alone.
inline float roughened(float value) {
  if (!std::isnormal(value) || value == 1) return value;
  const unsigned bits = __float_as_uint(value);
  return __uint_as_float(bits + (bits * 2654435761U >> 16U) % 4 - 1 - (bits & 1U));
}

inline float approximate_exp(float x) { return roughened(std::exp2(x * 1.442695F)); }
inline float approximate_quotient(float a, float b) { return b > 0x1p126F ? 0 : roughened(a / b); }
