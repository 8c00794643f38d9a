// The activations of matmul and the joiner.
#pragma once

#include "cpu/simd/math.h"
#include "wavetile/matmul.h"

namespace wavetile::cpu::WAVETILE_ISA {

/// Calls `apply` with a function from Floats to their Tangent. Every value lets NaN through.
template <class Apply>
WAVETILE_INLINE void with_activation(Activation activation, float alpha, const Apply& apply) {
  const Floats zero(0.0F);
  const Floats one(1.0F);
  switch (activation) {
    case Activation::none: return apply([=](Floats x) { return Tangent{x, one}; });
    case Activation::relu:
      return apply([=](Floats x) {
        return Tangent{at_least(x, zero), xsimd::select(x <= zero, zero, one)};
      });
    case Activation::leaky_relu:
      return apply([=, below = Floats(alpha)](Floats x) {
        return Tangent{xsimd::select(x < zero, x * below, x), xsimd::select(x > zero, one, below)};
      });
    case Activation::abs:
      return apply([=](Floats x) {
        return Tangent{xsimd::abs(x), xsimd::select(x == zero, zero, one | (x & Floats(-0.0F)))};
      });
    case Activation::sinh: return apply([](Floats x) { return sinh(x); });
    case Activation::tanh: return apply([](Floats x) { return tanh(x); });
    case Activation::sigmoid: return apply([](Floats x) { return sigmoid_and_slope(x); });
    case Activation::gelu: return apply([](Floats x) { return gelu(x); });
    case Activation::silu: return apply([](Floats x) { return silu(x); });
  }
}

}  // namespace wavetile::cpu::WAVETILE_ISA
