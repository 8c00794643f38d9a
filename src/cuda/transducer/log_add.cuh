// The lattice pass waits for this once for each diagonal, so what counts is its longest chain of
// instructions. CUDA's exp and log have longer ones, and branches.
#pragma once

#include <cuda_runtime.h>

#include <cmath>

#include "transducer/step.h"

namespace wavetile::cuda {

using transducer::impossible;

/// c[0] + c[1] x + ..., by Estrin's scheme.
template <int Count>
__device__ __forceinline__ double polynomial(double x, const double (&c)[Count]) {
  if constexpr (Count == 1) {
    return c[0];
  } else {
    double pairs[(Count + 1) / 2];
#pragma unroll
    for (int i = 0; i < Count; i += 2) pairs[i / 2] = i + 1 < Count ? fma(c[i + 1], x, c[i]) : c[i];
    return polynomial(x * x, pairs);
  }
}

/// log(exp(a) + exp(b)), to 1e-11. Either or both may be -inf. The coefficients interpolate at
/// Chebyshev points: exp(r) for |r| <= ln 2 / 2, and log(1 + x) / x for x in [0, 1].
__device__ __forceinline__ double log_add(double a, double b) {
  // The floor changes the result by under 1e-26, and replaces the NaN of -inf - -inf.
  const double gap = fmax(-fabs(a - b), -60.0);
  // Adding this leaves a whole number n, with the biased exponent of 2^n in its lowest bits.
  constexpr double rounder = 0x1.8p52 + 1023;
  const double rounded = fma(gap, 1.4426950408889634, rounder);
  const double r = fma(rounded - rounder, -0.6931471805599453, gap);
  const double ratio =
      __longlong_as_double(__double_as_longlong(rounded) << 52) *
      polynomial(r, {0.9999999999999997, 0.9999999999797874, 0.49999999999814065,
                     0.16666666891024462, 0.04166666688355794, 0.008333266102190715,
                     0.0013888822738760763, 0.0001991586466844043, 2.4875694328827917e-05});
  return fma(ratio,
             polynomial(ratio, {0.9999999999965565, -0.49999999864616645, 0.3333332442769267,
                                -0.24999766993766107, 0.1999678270123753, -0.1663968319436894,
                                0.14136402076429913, -0.11924840647007734, 0.09509083417625724,
                                -0.06673391069489297, 0.037822367935275124, -0.015660781779193455,
                                0.004113962208586081, -0.0005074763404471534}),
             a > b ? a : b);
}

}  // namespace wavetile::cuda
