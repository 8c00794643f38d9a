#pragma once

#include <cuda_runtime.h>

#include <cmath>

#include "wavetile/matmul.h"

namespace wavetile::cuda {

/// Applies the activation to each of `Count` floats, choosing it once.
template <int Count, class Values>
__device__ __forceinline__ void activate(Values& values, const MatmulOptions& options) {
  const auto apply = [&](auto function) {
#pragma unroll
    for (int i = 0; i < Count; ++i) values[i] = function(values[i]);
  };
  if (options.activation == Activation::leaky_relu) {
    apply([&](float x) { return x < 0 ? x * options.alpha : x; });
  } else if (options.activation == Activation::abs) {
    apply([](float x) { return fabsf(x); });
  } else if (options.activation == Activation::sinh) {
    // NVIDIA gives sinhf 3 ulp over the whole range.
    apply([](float x) { return sinhf(x); });
  }
}

}  // namespace wavetile::cuda
