// Quads: groups of four lanes, which are whole vectors in the narrower instruction sets.
#pragma once

#include "cpu/simd/vector.h"

namespace wavetile::cpu::WAVETILE_ISA {

/// Broadcasts the 16 bytes at `address` to every quad.
WAVETILE_INLINE Floats broadcast_quad(const void* address) {
#if defined(__AVX512F__)
  return _mm512_broadcast_f32x4(_mm_loadu_ps(static_cast<const float*>(address)));
#elif defined(__AVX2__)
  return _mm256_broadcast_ps(static_cast<const __m128*>(address));
#else
  return Floats::load_unaligned(static_cast<const float*>(address));
#endif
}

/// The first lane of each quad gets the sum of its four.
WAVETILE_INLINE Floats sum_quads(Floats x) {
#if defined(__AVX512F__)
  x += _mm512_permute_ps(x, 0b11'10'11'10);
  return x + Floats(_mm512_movehdup_ps(x));
#elif defined(__AVX2__)
  x += _mm256_permute_ps(x, 0b11'10'11'10);
  return x + Floats(_mm256_movehdup_ps(x));
#else
  return xsimd::reduce_add(x);
#endif
}

}  // namespace wavetile::cpu::WAVETILE_ISA
