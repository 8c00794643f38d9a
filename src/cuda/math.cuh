// Elementary functions in float32, by the methods of cpu/simd/math.h. NaN stays NaN in each.
#pragma once

#include "core/exp_fit.h"
#include "core/normal_fit.h"
#include "cuda/elements.cuh"
#include "wavetile/activation.h"

namespace wavetile::cuda {

/// c0 + c1 x + c2 x^2 + ...
template <class... Rest>
__device__ __forceinline__ float horner(float x, float c0, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return c0;
  } else {
    return fmaf(horner(x, rest...), x, c0);
  }
}

__device__ __forceinline__ float at_least(float x, float low) { return x < low ? low : x; }
__device__ __forceinline__ float at_most(float x, float high) { return x > high ? high : x; }

/// 2^bias exp(x) as scale (1 + r quotient). Without a bias it is for x from -88, where the scale is
/// 0, to 88.
struct Exponential {
  __device__ explicit Exponential(float x, float bias = 0) {
    using namespace exp_fit;
    // Adding this leaves a whole number n, with the biased exponent of 2^n in its lowest bits.
    const float rounder = 0x1.8p23F + 127 + bias;
    const float rounded = fmaf(x, static_cast<float>(log2_e), rounder);
    const float n = rounded - rounder;
    scale = __uint_as_float(__float_as_uint(rounded) << 23U);
    r = fmaf(n, static_cast<float>(-ln2_low), fmaf(n, static_cast<float>(-ln2_high), x));
    quotient = horner(r, 1.0F, c2, c3, c4, c5, c6);
  }

  float scale;
  float r;
  float quotient;
};

/// Within 1 ulp. CUDA's expf promises 2, which a division could stretch past an activation's 4.
__device__ __forceinline__ float exp_in_range(float x, float bias = 0) {
  const Exponential power(x, bias);
  return fmaf(power.quotient, power.r, 1.0F) * power.scale;
}

/// A function's value, and its derivative.
struct ValueAndSlope {
  float value;
  float slope;
};

/// The activations, for results that will be rounded to `Element`. Slopes stay exact where values
/// have saturated.
template <class Element>
struct Activations {
  /// Calls `apply` with a function from a float to its ValueAndSlope, unless the joiner lacks the
  /// activation.
  template <class Apply>
  static __device__ __forceinline__ void choose(Activation activation, float alpha,
                                                const Apply& apply) {
    switch (activation) {
      case Activation::none: return apply([](float x) { return ValueAndSlope{x, 1}; });
      case Activation::relu:
        return apply([](float x) { return x <= 0 ? ValueAndSlope{0, 0} : ValueAndSlope{x, 1}; });
      case Activation::leaky_relu:
        return apply([=](float x) {
          return ValueAndSlope{x < 0 ? x * alpha : x, x > 0 ? 1 : alpha};
        });
      case Activation::tanh: return apply([](float x) { return tanh(x); });
      case Activation::sigmoid: return apply([](float x) { return sigmoid(x); });
      case Activation::gelu: return apply([](float x) { return gelu(x); });
      case Activation::silu: return apply([](float x) { return silu(x); });
      case Activation::abs:
      case Activation::sinh: return;  // Only matmul has these: see gemm/activation.cuh.
    }
  }

  static __device__ ValueAndSlope tanh(float x) {
    if constexpr (uses_fast_math) {
      const float power = exp_of_negative(-2 * fabsf(x));
      const float inverse = reciprocal(power + 1);
      // Below this the difference would cancel, and two terms of the series are within 1e-6.
      const bool is_small = fabsf(x) < 0.05F;
      return {is_small ? x * fmaf(x * x, -1.0F / 3, 1.0F) : copysignf((1 - power) * inverse, x),
              (power * inverse) * (inverse * 4)};
    } else {
      const float bounded = at_most(at_least(x, -20), 20);
      const Exponential twice(bounded + bounded);
      // In this form exp(2x) - 1 does not cancel where the scale is 1.
      const float rest = twice.r * twice.quotient;
      const float power = fmaf(twice.scale, rest, twice.scale);
      const float inverse = reciprocal(power + 1);
      return {fmaf(twice.scale, rest, twice.scale - 1) * inverse,
              (power * inverse) * (inverse * 4)};
    }
  }

  static __device__ ValueAndSlope sigmoid(float x) {
    const float power = exp_of_negative(-fabsf(x));
    const float larger = reciprocal(power + 1);
    const float smaller = power * larger;
    return {x < 0 ? smaller : larger, smaller * larger};
  }

  static __device__ ValueAndSlope silu(float x) { return gated(x, sigmoid(x)); }

  static __device__ ValueAndSlope gelu(float x) {
    using namespace normal_fit;
    const float bell = exp_of_negative(x * x * -0.5F);
    const float t = reciprocal(fmaf(fminf(fabsf(x), saturated), stretch, 1.0F));
    const float tail = bell * t * horner(t, c0, c1, c2, c3, c4, c5, c6, c7);
    return gated(x, {x < 0 ? tail : 1 - tail, bell * density_at_zero});
  }

 private:
  /// The special function units halve the instructions, and their errors vanish in rounding to 16
  /// bits.
  static constexpr bool uses_fast_math = sizeof(Element) == 2;
  static constexpr float saturated = exp_fit::vanishes_by;

  /// The reciprocal of a finite x from 1 up. A division would call a subroutine for other values,
  /// which costs the kernel registers.
  static __device__ float reciprocal(float x) {
    const float estimate = __fdividef(1, x);
    return uses_fast_math ? estimate : fmaf(estimate, fmaf(-x, estimate, 1.0F), estimate);
  }
  /// The exponential is scaled up by 2^32 and back, so that it can reach the subnormal numbers.
  static __device__ float exp_of_negative(float x) {
    return uses_fast_math ? __expf(x) : exp_in_range(at_least(x, -saturated), 32) * 0x1p-32F;
  }

  /// x gate(x), where x is clamped so that an infinity is never multiplied by zero.
  static __device__ ValueAndSlope gated(float x, const ValueAndSlope& gate) {
    const float floored = at_least(x, -saturated);
    return {floored * gate.value, fmaf(at_most(floored, saturated), gate.slope, gate.value)};
  }
};

}  // namespace wavetile::cuda
