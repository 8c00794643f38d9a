// The primitives that xsimd lacks, for AVX-512 F, CD, DQ, BW and VL. vector.h says what each must
// do.
#pragma once

// GCC 12 warns about the deliberately undefined operands in its own intrinsics.
#if defined(__GNUC__) && !defined(__clang__) && __GNUC__ == 12
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wuninitialized"
#endif

#include <xsimd/xsimd.hpp>

#include "core/arithmetic.h"
#include "cpu/simd/amx.h"

namespace wavetile::cpu::avx512 {

using Arch = xsimd::avx512bw;
using Floats = xsimd::batch<float, Arch>;
using Doubles = xsimd::batch<double, Arch>;
using Ints = xsimd::batch<std::int32_t, Arch>;
using Halves = __m256i;
inline constexpr int register_count = 32;

inline Floats at_most(Floats x, Floats limit) { return _mm512_min_ps(limit, x); }
inline Floats at_least(Floats x, Floats limit) { return _mm512_max_ps(limit, x); }
inline Doubles at_least(Doubles x, Doubles limit) { return _mm512_max_pd(limit, x); }

inline Floats times_power_of_two(Floats x, Floats n) { return _mm512_scalef_ps(x, n); }
inline Doubles times_power_of_two(Doubles x, Doubles n) { return _mm512_scalef_pd(x, n); }

inline Floats approximate_reciprocal(Floats x) { return _mm512_rcp14_ps(x); }

/// The reciprocal square root's estimate and one Newton step, in half the time of a square root and
/// a division.
inline Floats divide_by_sqrt(Floats x, Floats y) {
  const Floats estimate = _mm512_rsqrt14_ps(y);
  const Floats lack = xsimd::fnma(y * estimate, estimate, Floats(1.0F));
  return x * xsimd::select(y == 0.0F, estimate, xsimd::fma(estimate * 0.5F, lack, estimate));
}

/// The lane of `table` that the lowest four bits of each index name.
inline Floats look_up(Floats table, Floats index) {
  return _mm512_permutexvar_ps(_mm512_castps_si512(index), table);
}

inline Ints to_upper_halves(Halves halves) { return Ints(_mm512_cvtepu16_epi32(halves)) << 16; }
inline Halves upper_halves(Ints bits) {
  const Halves odd = _mm256_setr_epi16(1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31);
  return _mm512_castsi512_si256(_mm512_permutexvar_epi16(_mm512_zextsi256_si512(odd), bits));
}
inline Halves lower_halves(Ints bits) { return _mm512_cvtepi32_epi16(bits); }

inline Ints round_to_upper_halves(Floats values) {
  const Ints bits = _mm512_castps_si512(values);
  const __mmask16 numbers = _mm512_cmp_ps_mask(values, values, _CMP_ORD_Q);
  const __mmask16 odd = _mm512_test_epi32_mask(bits, Ints(0x10000));
  return _mm512_mask_add_epi32(bits, numbers, bits,
                               _mm512_mask_blend_epi32(odd, Ints(0x7FFF), Ints(0x8000)));
}

inline Floats from_float16(Halves halves) { return _mm512_cvtph_ps(halves); }
inline Halves to_float16(Floats values) {
  return _mm512_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT);
}

inline __mmask16 first_lanes(Index count) { return static_cast<__mmask16>((1U << count) - 1); }
inline void masked_load(const float* address, Index count, Floats& values) {
  values = _mm512_maskz_loadu_ps(first_lanes(count), address);
}
inline void masked_load(const std::uint16_t* address, Index count, Halves& halves) {
  halves = _mm256_maskz_loadu_epi16(first_lanes(count), address);
}
inline void masked_load(const std::uint16_t* address, Index count, Floats& pairs) {
  const auto mask = static_cast<__mmask32>((std::uint64_t{1} << count) - 1);
  pairs = _mm512_castsi512_ps(_mm512_maskz_loadu_epi16(mask, address));
}
inline void masked_store(float* address, Index count, Floats values) {
  _mm512_mask_storeu_ps(address, first_lanes(count), values);
}
inline void masked_store(std::uint16_t* address, Index count, Halves halves) {
  _mm256_mask_storeu_epi16(address, first_lanes(count), halves);
}

inline void stream_store(void* address, Floats values) {
  _mm512_stream_ps(static_cast<float*>(address), values);
}
inline void stream_store(void* address, Halves halves) {
  _mm256_stream_si256(static_cast<__m256i*>(address), halves);
}
inline void stream_fence() { _mm_sfence(); }

#define WAVETILE_MULTIPLIES_BFLOAT16

/// Needs AVX-512 BF16 too. It treats subnormal operands and accumulators as zero, in any
/// floating-point mode.
struct DotProduct {
  /// In assembly, since the intrinsic would need all of this object built for that extension.
  /// Unless it is volatile, GCC moves all of a tile's loads ahead of it, and spills the
  /// accumulators.
  [[gnu::always_inline]] static Floats multiply_add(Floats a, Floats b, Floats sum) {
    asm volatile("vdpbf16ps %2, %1, %0" : "+v"(sum.data) : "v"(a.data), "v"(b.data));
    return sum;
  }
};

/// xsimd's transpose goes through memory at this width. Interleaving row i with row i + 8 rotates
/// the bits of an element's (row, column) by one, so four rounds swap the two.
[[gnu::always_inline]] inline void transpose(Floats (&rows)[Floats::size]) {
  const Ints low(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
  const Ints high = low + 8;
#pragma GCC unroll 4
  for (int round = 0; round < 4; ++round) {
    Floats mixed[16];
#pragma GCC unroll 8
    for (Index i = 0; i < 8; ++i) {
      mixed[2 * i] = _mm512_permutex2var_ps(rows[i], low, rows[i + 8]);
      mixed[2 * i + 1] = _mm512_permutex2var_ps(rows[i], high, rows[i + 8]);
    }
#pragma GCC unroll 16
    for (Index i = 0; i < 16; ++i) rows[i] = mixed[i];
  }
}

}  // namespace wavetile::cpu::avx512
