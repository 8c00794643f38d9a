#pragma once

#include "cuda/math.cuh"
#include "wavetile/matmul.h"

namespace wavetile::cuda {

/// Calls `apply` with a function from a float to its ValueAndSlope. It is the float32 function for
/// every type, since a 16-bit result is the float32 one, rounded.
template <class Apply>
__device__ __forceinline__ void with_activation(const MatmulOptions& options, const Apply& apply) {
  if (options.activation == Activation::abs) {
    apply([](float x) { return ValueAndSlope{fabsf(x), x > 0 ? 1.0F : (x < 0 ? -1.0F : 0.0F)}; });
  } else if (options.activation == Activation::sinh) {
    // NVIDIA gives each at most 3 ulp over the whole range.
    apply([](float x) { return ValueAndSlope{sinhf(x), coshf(x)}; });
  } else {
    Activations<float>::choose(options.activation, options.alpha, apply);
  }
}

/// Applies the activation to each of `Count` floats, choosing it once.
template <int Count, class Values>
__device__ __forceinline__ void activate(Values& values, const MatmulOptions& options) {
  with_activation(options, [&](auto function) {
#pragma unroll
    for (int i = 0; i < Count; ++i) values[i] = function(values[i]).value;
  });
}

}  // namespace wavetile::cuda
