// Elementary functions. xsimd's exp overflows early and is slower than these need to be. The
// coefficients are minimax fits of the relative error, on the interval that each comment gives.
#pragma once

#include "core/exp_fit.h"
#include "core/normal_fit.h"
#include "cpu/simd/vector.h"

namespace wavetile::cpu::WAVETILE_ISA {

/// c0 + c1 x + c2 x^2 + ...
template <class Vector, class... Rest>
WAVETILE_INLINE Vector polynomial(Vector x, typename Vector::value_type c0, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return Vector(c0);
  } else {
    return xsimd::fma(polynomial(x, rest...), x, Vector(c0));
  }
}

/// x = n ln 2 + r, with n a multiple of 1 / Steps and |r| <= ln 2 / (2 Steps).
template <class Vector>
struct Reduced {
  Vector n;
  Vector r;
  Vector steps;  ///< Has n times Steps in its lowest bits.
};

template <int Steps = 1, class Vector>
WAVETILE_INLINE Reduced<Vector> reduce_by_ln2(Vector x) {
  using T = typename Vector::value_type;
  // Adding this pushes the fraction out of the significand.
  const Vector rounder(static_cast<T>((sizeof(T) == sizeof(float) ? 0x1.8p23 : 0x1.8p52) / Steps));
  const Vector ln2_high(static_cast<T>(exp_fit::ln2_high));
  const Vector ln2_low(static_cast<T>(exp_fit::ln2_low));
  const Vector steps = xsimd::fma(x, Vector(static_cast<T>(exp_fit::log2_e)), rounder);
  const Vector n = steps - rounder;
  return {n, xsimd::fma(n, -ln2_low, xsimd::fma(n, -ln2_high, x)), steps};
}

/// (exp(r) - 1) / r for |r| <= ln 2 / 2.
WAVETILE_INLINE Floats expm1_over_x(Floats r) {
  return polynomial(r, 1.0F, exp_fit::c2, exp_fit::c3, exp_fit::c4, exp_fit::c5, exp_fit::c6);
}

/// exp(r) on the same interval, to 3e-9 before rounding.
WAVETILE_INLINE Floats exp_near_zero(Floats r) {
  return xsimd::fma(expm1_over_x(r), r, Floats(1.0F));
}

/// 2^Bias exp(x). Without a bias it is for x in [-88, 89].
template <int Bias = 0, class Vector>
WAVETILE_INLINE Vector exp_in_range(Vector x) {
  const auto biased = [](Vector n) { return Bias == 0 ? n : n + Bias; };
  if constexpr (Vector::size == 16) {
    // A table in one register halves the polynomial. The scaling ignores the fraction of n.
    const Vector powers(1.0F, 1.0442737F, 1.0905077F, 1.1387886F, 1.1892071F, 1.2418578F,
                        1.2968396F, 1.3542556F, 1.4142135F, 1.4768262F, 1.5422108F, 1.6104903F,
                        1.6817929F, 1.7562522F, 1.8340081F, 1.9152066F);
    const auto [n, r, steps] = reduce_by_ln2<16>(x);
    const Vector power = look_up(powers, steps);
    return times_power_of_two(
        xsimd::fma(power * r, polynomial(r, 1.0F, 0.50001615F, 0.16666667F), power), biased(n));
  } else {
    const auto [n, r, steps] = reduce_by_ln2(x);
    return times_power_of_two(exp_near_zero(r), biased(n));
  }
}

/// About 1 ulp from -87.3 to 88.3, and zero below when subnormals are flushed. It may be infinite a
/// little before the true value is. NaN stays NaN.
WAVETILE_INLINE Floats exp(Floats x) {
  return exp_in_range(at_most(at_least(x, Floats(-88.0F)), Floats(89.0F)));
}

/// Accurate to 2e-14 for x up to 709, and zero below -709 when subnormals are flushed. NaN stays
/// NaN.
WAVETILE_INLINE Doubles exp(Doubles x) {
  const auto [n, r, steps] = reduce_by_ln2(at_least(x, Doubles(-709.0)));
  return times_power_of_two(
      polynomial(r, 1.0, 1.0, 0.4999999999966202, 0.16666666667270458, 0.04166666696372178,
                 0.008333333093315475, 0.001388881088305763, 0.00019841540804763566,
                 2.4880943645737826e-05, 2.749260534697329e-06),
      n);
}

/// log(exp(a) + exp(b)), to 3e-12. Either or both may be -inf.
WAVETILE_INLINE Doubles log_add(Doubles a, Doubles b) {
  const Doubles larger = xsimd::max(a, b);
  // The floor keeps -inf - -inf from becoming NaN.
  const Doubles ratio = exp(xsimd::min(a, b) - at_least(larger, Doubles(-__DBL_MAX__)));
  // log(1 + ratio) = 2 atanh(s), with s in [0, 1/3].
  const Doubles s = ratio / (ratio + 2.0);
  return xsimd::fma(
      s,
      polynomial(s * s, 2.0, 0.6666666635913032, 0.4000005300031059, 0.2856839609074273,
                 0.22301500169305297, 0.17147850890120808, 0.21792393595998394),
      larger);
}

WAVETILE_INLINE Floats sigmoid(Floats x) {
  // The negation comes last and uses the compiler's own operator, so that it folds into the
  // multiply-adds.
  const Floats negated = -at_most(at_least(x, Floats(-89.0F)), Floats(88.0F)).data;
  return divide(Floats(1.0F), exp_in_range(negated) + 1.0F);
}

/// The sigmoid in under half the time, to 0.14 ulp of float16, or with `IsForBFloat16` to 0.05 ulp
/// of bfloat16.
template <bool IsForBFloat16>
WAVETILE_INLINE Floats sigmoid_for_16_bits(Floats x) {
  // Adding this leaves a whole number n, with the biased exponent of 2^n in its lowest bits. Zen 4
  // takes twice as long over AVX-512's own instructions for the fraction and the scaling.
  const Floats rounder(0x1.8p23F + 127);
  const Floats to_power(static_cast<float>(-exp_fit::log2_e));
  const Floats bounded = at_most(at_least(x, Floats(-88.7F)), Floats(32.0F));
  const Floats whole = xsimd::fma(bounded, to_power, rounder);
  const Floats fraction = xsimd::fma(bounded, to_power, rounder - whole);
  // 2^f for |f| <= 1/2.
  const Floats power =
      IsForBFloat16
          ? polynomial(fraction, 1.0F, 0.69328296F, 0.24221113F, 0.055008743F)
          : polynomial(fraction, 1.0F, 0.6931242F, 0.24024099F, 0.055906467F, 0.009582856F);
  const Floats scale = bits_as<float>(bits_as<std::uint32_t>(whole) << 23);
  return approximate_reciprocal(xsimd::fma(power, scale, Floats(1.0F)));
}

/// A function's value, and its derivative.
struct ValueAndSlope {
  Floats value;
  Floats slope;
};

/// Within 4 ulp, and finite wherever the true value is.
WAVETILE_INLINE ValueAndSlope sinh(Floats x) {
  const Floats magnitude = at_most(xsimd::abs(x), Floats(90.0F));
  // Below 1 the two exponentials cancel, so a series takes over. The floor keeps subnormals, which
  // are slow, out of terms that are too small to count.
  const Floats floored = at_least(magnitude, Floats(0x1p-20F));
  const Floats square = floored * floored;
  const Floats series = polynomial(square, 0.16666667F, 0.00833335F, 0.0001983616F, 2.8169513e-06F);
  const Floats small = xsimd::fma(magnitude, square * series, magnitude);

  // A quarter of exp(|x|) stays finite for every x whose sinh is finite.
  const auto [n, r, steps] = reduce_by_ln2(floored);
  const Floats quarter = times_power_of_two(exp_near_zero(r), n - 2.0F);
  const Floats rising = quarter + quarter;
  const Floats falling = divide(Floats(0.125F), at_most(quarter, Floats(0x1p60F)));
  return {xsimd::select(magnitude < Floats(1.0F), small, rising - falling) | (x & Floats(-0.0F)),
          rising + falling};
}

/// The value is within a few ulp even next to 0, and the slope as far as |x| = 20.
WAVETILE_INLINE ValueAndSlope tanh(Floats x) {
  const Floats bounded = at_most(at_least(x, Floats(-20.0F)), Floats(20.0F));
  const auto [n, r, steps] = reduce_by_ln2(bounded + bounded);
  const Floats scale = times_power_of_two(Floats(1.0F), n);
  // exp(2x) = scale (1 + rest), so exp(2x) - 1 does not cancel where scale is 1.
  const Floats rest = r * expm1_over_x(r);
  const Floats power = xsimd::fma(scale, rest, scale);
  const Floats inverse = divide(Floats(1.0F), power + 1.0F);
  return {xsimd::fma(scale, rest, scale - 1.0F) * inverse, (power * inverse) * (inverse * 4.0F)};
}

inline constexpr float saturated = exp_fit::vanishes_by;

/// The slope is within a few ulp even where the value has saturated. The exponential is scaled up
/// by 2^32 and back, so that both can reach the subnormal numbers.
WAVETILE_INLINE ValueAndSlope sigmoid_and_slope(Floats x) {
  const Floats power = exp_in_range<32>(at_least(-xsimd::abs(x), Floats(-saturated))) * 0x1p-32F;
  const Floats larger = divide(Floats(1.0F), power + 1.0F);
  const Floats smaller = power * larger;
  return {xsimd::select(x < Floats(0.0F), smaller, larger), smaller * larger};
}

/// x gate(x), for a gate that is exactly 0 and 1 beyond -+`saturated`. x is clamped so that an
/// infinity is never multiplied by zero.
WAVETILE_INLINE ValueAndSlope gated(Floats x, const ValueAndSlope& gate) {
  const Floats floored = at_least(x, Floats(-saturated));
  return {floored * gate.value,
          xsimd::fma(at_most(floored, Floats(saturated)), gate.slope, gate.value)};
}

WAVETILE_INLINE ValueAndSlope silu(Floats x) { return gated(x, sigmoid_and_slope(x)); }

/// Within 2^-22 |x|, and within 1e-5 relative far below zero too.
WAVETILE_INLINE ValueAndSlope gelu(Floats x) {
  // The Gaussian is zero where it would be subnormal, which is slow and too small to count.
  const Floats exponent = x * x * -0.5F;
  const Floats lowest(-87.0F);
  const Floats bell =
      xsimd::select(exponent < lowest, Floats(0.0F), exp_in_range(at_least(exponent, lowest)));
  using namespace normal_fit;
  const Floats t = divide(Floats(1.0F), xsimd::fma(xsimd::abs(x), Floats(stretch), Floats(1.0F)));
  const Floats tail = bell * t * polynomial(t, c0, c1, c2, c3, c4, c5, c6, c7);
  return gated(x, {xsimd::select(x < Floats(0.0F), tail, 1.0F - tail), bell * density_at_zero});
}

/// The exact GELU from a table of polynomials. It is also within 2^-22 |x|, and takes a third of
/// the time where a table's row fits in a register. But far below zero its relative error is 2e-4,
/// and from -5.8 down it is 0.
template <class Vector>
WAVETILE_INLINE ValueAndSlope gelu_by_table(Vector x) {
  if constexpr (Vector::size == 16) {
    // For each whole n, the normal distribution's tail beyond (n + t) / pieces_to_one as a
    // polynomial in t, through its values at Chebyshev's points. A row has one power's
    // coefficients.
    constexpr float pieces_to_one = 2.5F;
    alignas(Vector) static constexpr float powers[6][16] = {
        {0.5F, 0.34457827F, 0.21185541F, 0.11506967F, 0.05479929F, 0.02275013F, 0.008197535F,
         0.0025551303F, 0.0006871383F, 0.00015910891F, 3.1671407e-05F, 5.412604e-06F, 7.93345e-07F,
         9.9648005e-08F, 1.0718263e-08F, 0.0F},
        {-0.15957691F, -0.14730805F, -0.11587662F, -0.077674426F, -0.044368334F, -0.021596387F,
         -0.008957812F, -0.0031661806F, -0.00095363526F, -0.0002447608F, -5.3532112e-05F,
         -9.976999e-06F, -1.584523e-06F, -2.1444228e-07F, -2.4730657e-08F, 0.0F},
        {-1.4598995e-08F, 0.011784252F, 0.018539844F, 0.018641736F, 0.014198009F, 0.008638748F,
         0.004299851F, 0.0017730702F, 0.00061030017F, 0.0001762043F, 4.2813757e-05F, 8.775413e-06F,
         1.519926e-06F, 2.2274968e-07F, 2.7649754e-08F, 0.0F},
        {0.004255608F, 0.003299666F, 0.0011124415F, -0.000911332F, -0.001845699F, -0.0017277176F,
         -0.0011370608F, -0.0005775206F, -0.00023497721F, -7.806081e-05F, -2.1411368e-05F,
         -4.884022e-06F, -9.3103404e-07F, -1.4884621e-07F, -2.0009274e-08F, 0.0F},
        {-1.1313307e-06F, -0.00044204845F, -0.000578964F, -0.00038641942F, -8.481314e-05F,
         0.00011311543F, 0.0001571499F, 0.00011432665F, 5.919892e-05F, 2.3653452e-05F,
         7.5501493e-06F, 1.9613408e-06F, 4.193547e-07F, 7.43488e-08F, 1.0987422e-08F, 0.0F},
        {-0.00010016602F, -6.454694e-05F, 1.0361877e-05F, 5.8586043e-05F, 5.4706677e-05F,
         2.3107525e-05F, -2.9216749e-06F, -1.1671452e-05F, -9.427576e-06F, -4.883275e-06F,
         -1.8771468e-06F, -5.644887e-07F, -1.3629243e-07F, -2.6822892e-08F, -4.3448365e-09F, 0.0F}};
    const Vector rounder(0x1.8p23F);
    const Vector magnitude = at_most(xsimd::abs(x), Vector(15 / pieces_to_one));
    const Vector piece = xsimd::fma(magnitude, Vector(pieces_to_one), rounder);
    const Vector t = xsimd::fma(magnitude, Vector(pieces_to_one), rounder - piece);
    const auto coefficient = [&](int power) {
      return look_up(Vector::load_aligned(powers[power]), piece);
    };
    Vector derivative = coefficient(5);
    Vector tail = xsimd::fma(derivative, t, coefficient(4));
    WAVETILE_UNROLL
    for (int power = 3; power >= 0; --power) {
      derivative = xsimd::fma(derivative, t, tail);
      tail = xsimd::fma(tail, t, coefficient(power));
    }
    const Vector slope_below = xsimd::fma(magnitude * pieces_to_one, derivative, tail);
    return {xsimd::fnma(magnitude, tail, at_least(x, Vector(0.0F))),
            xsimd::select(x < 0.0F, slope_below, 1.0F - slope_below)};
  } else {
    return gelu(x);
  }
}

}  // namespace wavetile::cpu::WAVETILE_ISA
