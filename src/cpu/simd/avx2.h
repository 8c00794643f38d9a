// The primitives that xsimd lacks, for AVX2 with FMA and F16C. vector.h says what each must do.
#pragma once

#include <xsimd/xsimd.hpp>

#include "core/arithmetic.h"

namespace wavetile::cpu::avx2 {

using Arch = xsimd::fma3<xsimd::avx2>;
using Floats = xsimd::batch<float, Arch>;
using Doubles = xsimd::batch<double, Arch>;
using Ints = xsimd::batch<std::int32_t, Arch>;
using Halves = __m128i;
inline constexpr int register_count = 16;

inline Floats at_most(Floats x, Floats limit) { return _mm256_min_ps(limit, x); }
inline Floats at_least(Floats x, Floats limit) { return _mm256_max_ps(limit, x); }
inline Doubles at_least(Doubles x, Doubles limit) { return _mm256_max_pd(limit, x); }

inline Ints to_upper_halves(Halves halves) { return Ints(_mm256_cvtepu16_epi32(halves)) << 16; }
inline Halves upper_halves(Ints bits) {
  const Ints shifted = bits >> 16;
  return _mm_packs_epi32(_mm256_castsi256_si128(shifted), _mm256_extracti128_si256(shifted, 1));
}

inline Floats from_float16(Halves halves) { return _mm256_cvtph_ps(halves); }
inline Halves to_float16(Floats values) {
  return _mm256_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT);
}

inline __m256i first_lanes(Index count) {
  return Ints(static_cast<std::int32_t>(count)) > Ints(0, 1, 2, 3, 4, 5, 6, 7);
}
inline void masked_load(const float* address, Index count, Floats& values) {
  values = _mm256_maskload_ps(address, first_lanes(count));
}

inline void stream_store(void* address, Floats values) {
  _mm256_stream_ps(static_cast<float*>(address), values);
}
inline void stream_store(void* address, Halves halves) {
  _mm_stream_si128(static_cast<__m128i*>(address), halves);
}
inline void stream_fence() { _mm_sfence(); }

[[gnu::always_inline]] inline void transpose(Floats (&rows)[Floats::size]) {
  xsimd::transpose(rows, rows + Floats::size);
}

}  // namespace wavetile::cpu::avx2
