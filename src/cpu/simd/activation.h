// The activations of matmul and the joiner.
#pragma once

#include "cpu/simd/math.h"
#include "wavetile/activation.h"

namespace wavetile::cpu::WAVETILE_ISA {

/// Calls `apply` with a function from x and alpha to the ValueAndSlope at x. Every value lets NaN
/// through.
template <class Apply>
WAVETILE_INLINE void with_activation(Activation activation, const Apply& apply) {
  switch (activation) {
    case Activation::none:
      return apply([](Floats x, Floats) WAVETILE_INLINE_LAMBDA { return ValueAndSlope{x, 1.0F}; });
    case Activation::relu:
      return apply([](Floats x, Floats) WAVETILE_INLINE_LAMBDA {
        const Floats zero(0.0F);
        return ValueAndSlope{at_least(x, zero), xsimd::select(x <= zero, zero, Floats(1.0F))};
      });
    case Activation::leaky_relu:
      return apply([](Floats x, Floats alpha) WAVETILE_INLINE_LAMBDA {
        return ValueAndSlope{xsimd::select(x < 0.0F, x * alpha, x),
                             xsimd::select(x > 0.0F, Floats(1.0F), alpha)};
      });
    case Activation::abs:
      return apply([](Floats x, Floats) WAVETILE_INLINE_LAMBDA {
        return ValueAndSlope{
            xsimd::abs(x),
            xsimd::select(xsimd::abs(x) > 0.0F, Floats(1.0F) | (x & Floats(-0.0F)), Floats(0.0F))};
      });
    case Activation::sinh:
      return apply([](Floats x, Floats) WAVETILE_INLINE_LAMBDA { return sinh(x); });
    case Activation::tanh:
      return apply([](Floats x, Floats) WAVETILE_INLINE_LAMBDA { return tanh(x); });
    case Activation::sigmoid:
      return apply([](Floats x, Floats) WAVETILE_INLINE_LAMBDA { return sigmoid_and_slope(x); });
    case Activation::gelu:
      return apply([](Floats x, Floats) WAVETILE_INLINE_LAMBDA { return gelu(x); });
    case Activation::silu:
      return apply([](Floats x, Floats) WAVETILE_INLINE_LAMBDA { return silu(x); });
  }
}

}  // namespace wavetile::cpu::WAVETILE_ISA
