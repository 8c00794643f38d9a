// Element types, and the packs in which kernels move them.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <cmath>
#include <cstring>
#include <type_traits>

#include "cuda/plan.h"

namespace wavetile::cuda {

__device__ __forceinline__ float widen(float value) { return value; }
__device__ __forceinline__ float widen(__half value) { return __half2float(value); }
__device__ __forceinline__ float widen(__nv_bfloat16 value) { return __bfloat162float(value); }

/// Rounds to nearest even.
template <class Element>
__device__ __forceinline__ Element narrow(float value) {
  if constexpr (std::is_same_v<Element, __half>) return __float2half_rn(value);
  if constexpr (std::is_same_v<Element, __nv_bfloat16>) return __float2bfloat16_rn(value);
  if constexpr (std::is_same_v<Element, float>) return value;
}

/// Calls `visit` with a value of the element type.
template <class Visit>
constexpr void with_float_type(DType dtype, const Visit& visit) {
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

/// A pack as it is loaded, in whole registers. Given narrow elements, the compiler would unpack
/// each load at once, and so wait for it before starting the next.
template <class Element, int Size>
struct alignas(sizeof(Element) * Size) RawPack {
  static constexpr int per_word = Size == 1 ? 1 : 4 / static_cast<int>(sizeof(Element));
  std::conditional_t<per_word == 1, Element, std::uint32_t> words[Size / per_word];

  __device__ Element operator[](int i) const {
    if constexpr (per_word == 1) {
      return words[i];
    } else {
      const std::uint32_t bits = words[i / per_word] >> (i % per_word * 32 / per_word);
      Element element;
      memcpy(static_cast<void*>(&element), &bits, sizeof element);
      return element;
    }
  }

  static __device__ RawPack from(const Pack<Element, Size>& pack) {
    RawPack loaded;
    memcpy(static_cast<void*>(&loaded), &pack, sizeof loaded);
    return loaded;
  }
};

template <int Size, class Element>
__device__ __forceinline__ RawPack<Element, Size> load(const Element* address) {
  return *reinterpret_cast<const RawPack<Element, Size>*>(address);
}

template <int Size, class Element>
__device__ __forceinline__ void store(Element* address, const Pack<Element, Size>& pack) {
  *reinterpret_cast<Pack<Element, Size>*>(address) = pack;
}

/// Vectorised loads and stores of `Count` elements, which is a whole number of packs.
template <class Element, int Count>
__device__ __forceinline__ void read_run(const Element* address, float (&values)[Count]) {
  constexpr int size = pack_size<Element>;
#pragma unroll
  for (int first = 0; first < Count; first += size) {
    const RawPack<Element, size> pack = load<size>(address + first);
#pragma unroll
    for (int i = 0; i < size; ++i) values[first + i] = widen(pack[i]);
  }
}

template <class Element, int Count>
__device__ __forceinline__ void write_run(Element* address, const float (&values)[Count]) {
  constexpr int size = pack_size<Element>;
#pragma unroll
  for (int first = 0; first < Count; first += size) {
    Pack<Element, size> pack;
#pragma unroll
    for (int i = 0; i < size; ++i) pack.values[i] = narrow<Element>(values[first + i]);
    store(address + first, pack);
  }
}

__device__ __forceinline__ int thread_in_block() { return static_cast<int>(threadIdx.x); }
__device__ __forceinline__ Index thread_in_grid() {
  return Index{blockIdx.x} * blockDim.x + threadIdx.x;
}

inline constexpr unsigned full_warp_mask = ~0U;

}  // namespace wavetile::cuda
