// Element types, and the packs in which kernels move them.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <cmath>
#include <type_traits>

#include "cuda/plan.h"

namespace wavetile::cuda {

__device__ __forceinline__ float widen(float value) { return value; }
__device__ __forceinline__ float widen(__half value) { return __half2float(value); }
__device__ __forceinline__ float widen(__nv_bfloat16 value) { return __bfloat162float(value); }

/// To nearest even.
template <class Element>
__device__ __forceinline__ Element narrow(float value) {
  if constexpr (std::is_same_v<Element, __half>) return __float2half_rn(value);
  if constexpr (std::is_same_v<Element, __nv_bfloat16>) return __float2bfloat16_rn(value);
  if constexpr (std::is_same_v<Element, float>) return value;
}

/// Calls `visit` with a value of the element type.
template <class Visit>
void with_float_type(DType dtype, const Visit& visit) {
  if (dtype == DType::float32) visit(0.0F);
  if (dtype == DType::float16) visit(__half());
  if (dtype == DType::bfloat16) visit(__nv_bfloat16());
}

template <class Element>
inline constexpr int pack_size = pack_bytes / static_cast<int>(sizeof(Element));

/// Its alignment is what lets the compiler move it in one instruction.
template <class Element, int Size>
struct alignas(sizeof(Element) * Size) Pack {
  Element values[Size];
};

template <int Size, class Element>
__device__ __forceinline__ Pack<Element, Size> load(const Element* address) {
  return *reinterpret_cast<const Pack<Element, Size>*>(address);
}

template <int Size, class Element>
__device__ __forceinline__ void store(Element* address, const Pack<Element, Size>& pack) {
  *reinterpret_cast<Pack<Element, Size>*>(address) = pack;
}

__device__ __forceinline__ int thread_in_block() { return static_cast<int>(threadIdx.x); }
__device__ __forceinline__ Index thread_in_grid() {
  return Index{blockIdx.x} * blockDim.x + threadIdx.x;
}

inline constexpr unsigned whole_warp = ~0U;

}  // namespace wavetile::cuda
