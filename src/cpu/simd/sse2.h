// The primitives that xsimd lacks, for SSE2. vector.h says what each must do.
#pragma once

#include <xsimd/xsimd.hpp>

namespace wavetile::cpu::sse2 {

using Arch = xsimd::sse2;
using Floats = xsimd::batch<float, Arch>;
using Doubles = xsimd::batch<double, Arch>;
using Ints = xsimd::batch<std::int32_t, Arch>;
using Halves = long long;
inline constexpr int register_count = 16;

inline Floats at_most(Floats x, Floats limit) { return _mm_min_ps(limit, x); }
inline Floats at_least(Floats x, Floats limit) { return _mm_max_ps(limit, x); }
inline Doubles at_least(Doubles x, Doubles limit) { return _mm_max_pd(limit, x); }

inline Ints to_upper_halves(Halves halves) {
  return _mm_unpacklo_epi16(_mm_setzero_si128(), _mm_cvtsi64_si128(halves));
}
inline Halves upper_halves(Ints bits) {
  const Ints shifted = bits >> 16;
  return _mm_cvtsi128_si64(_mm_packs_epi32(shifted, shifted));
}

// float32 has 13 more bits of fraction than float16, and an exponent bias 112 greater.
inline constexpr int extra_fraction_bits = 13;
inline constexpr std::int32_t extra_bias = 112 << 23;
inline constexpr std::int32_t float16_infinity = 0x7C00;

inline Floats from_float16(Halves halves) {
  const Ints upper = to_upper_halves(halves);
  const Ints magnitude = (upper >> 16) & Ints(0x7FFF);
  const Ints normal = (magnitude << extra_fraction_bits) + Ints(extra_bias);
  const Ints subnormal = xsimd::bitwise_cast<std::int32_t>(xsimd::to_float(magnitude) * 0x1p-24F);
  Ints bits = xsimd::select(magnitude < Ints(0x0400), subnormal, normal);
  bits = xsimd::select(magnitude < Ints(float16_infinity), bits, normal + Ints(extra_bias));
  return xsimd::bitwise_cast<float>(bits | (upper & Ints(INT32_MIN)));
}

inline Halves to_float16(Floats values) {
  const Floats magnitude = at_most(xsimd::abs(values), Floats(65536.0F));
  const Ints bits = xsimd::bitwise_cast<std::int32_t>(magnitude);
  const Ints odd = (bits >> extra_fraction_bits) & Ints(1);
  const Ints normal = (bits - Ints(extra_bias - 0x0FFF) + odd) >> extra_fraction_bits;
  const Ints subnormal = _mm_cvtps_epi32(magnitude * 0x1p24F);
  Ints half = xsimd::select(bits < Ints(0x38800000), subnormal, normal);
  half = xsimd::select(bits > Ints(0x7F800000), Ints(float16_infinity | 0x0200), half);
  return upper_halves((half << 16) | (xsimd::bitwise_cast<std::int32_t>(values) & Ints(INT32_MIN)));
}

inline void stream_store(void* address, Floats values) {
  _mm_stream_ps(static_cast<float*>(address), values);
}
inline void stream_store(void* address, Halves halves) {
  _mm_stream_si64(static_cast<long long*>(address), halves);
}
inline void stream_fence() { _mm_sfence(); }

[[gnu::always_inline]] inline void transpose(Floats (&rows)[Floats::size]) {
  xsimd::transpose(rows, rows + Floats::size);
}

}  // namespace wavetile::cpu::sse2
