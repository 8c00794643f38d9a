// Quads: groups of four lanes, which are whole vectors in the narrower instruction sets.
#pragma once

#include <type_traits>
#include <utility>

#include "cpu/simd/storage.h"

namespace wavetile::cpu::WAVETILE_ISA {

#ifdef __AVX2__

using Quad = xsimd::batch<float, xsimd::fma3<xsimd::sse4_2>>;

template <class Type>
WAVETILE_INLINE Quad load_quad(const typename Type::Element* address) {
  if constexpr (std::is_same_v<Type, Float32>) {
    return _mm_loadu_ps(address);
  } else if constexpr (std::is_same_v<Type, Float16>) {
    // With the intrinsic, GCC loads first, which makes a lone row a tenth slower.
    using Four = std::uint16_t[4];
    __m128 widened;
    asm("vcvtph2ps %1, %0" : "=v"(widened) : "m"(*reinterpret_cast<const Four*>(address)));
    return widened;
  } else {
    return _mm_castsi128_ps(_mm_unpacklo_epi16(_mm_setzero_si128(), _mm_loadu_si64(address)));
  }
}

#else

using Quad = Floats;

template <class Type>
WAVETILE_INLINE Quad load_quad(const typename Type::Element* address) {
  return load<Type>(address);
}

#endif

/// A shuffle within each quad, like shufps. Lane numbers 0 to 3 pick from that quad of `x`, and 4
/// to 7 from that quad of `y`.
template <int... Lanes, class Vector>
WAVETILE_INLINE Vector shuffle_quads(Vector x, Vector y) {
  constexpr auto source = [](std::size_t lane) {
    constexpr std::size_t chosen[] = {Lanes...};
    return lane / 4 * 4 + chosen[lane % 4] % 4 + chosen[lane % 4] / 4 * Vector::size;
  };
  return [&]<std::size_t... Lane>(std::index_sequence<Lane...>) {
#ifdef __clang__
    return Vector(__builtin_shufflevector(x.data, y.data, source(Lane)...));
#else  // GCC 11 has only this one.
    using Sources = decltype(x.data < y.data);
    return Vector(__builtin_shuffle(x.data, y.data, Sources{static_cast<int>(source(Lane))...}));
#endif
  }
  (std::make_index_sequence<Vector::size>());
}

/// Transposes the 4 x 4 matrix that the four vectors' first quads make, and likewise their other
/// quads.
template <class Vector>
WAVETILE_INLINE void transpose_quads(Vector (&rows)[4]) {
  const Vector low[] = {shuffle_quads<0, 4, 1, 5>(rows[0], rows[1]),
                        shuffle_quads<0, 4, 1, 5>(rows[2], rows[3])};
  const Vector high[] = {shuffle_quads<2, 6, 3, 7>(rows[0], rows[1]),
                         shuffle_quads<2, 6, 3, 7>(rows[2], rows[3])};
  rows[0] = shuffle_quads<0, 1, 4, 5>(low[0], low[1]);
  rows[1] = shuffle_quads<2, 3, 6, 7>(low[0], low[1]);
  rows[2] = shuffle_quads<0, 1, 4, 5>(high[0], high[1]);
  rows[3] = shuffle_quads<2, 3, 6, 7>(high[0], high[1]);
}

/// Broadcasts the 16 bytes at `address` to every quad.
template <class Vector>
WAVETILE_INLINE Vector broadcast_quad(const void* address) {
  Quad quad;
  std::memcpy(&quad.data, address, sizeof quad);
#ifdef __AVX512F__
  if constexpr (Vector::size == 16) return _mm512_broadcast_f32x4(quad);
#endif
#ifdef __AVX2__
  if constexpr (Vector::size == 8)
    return _mm256_castsi256_ps(_mm256_broadcastsi128_si256(_mm_castps_si128(quad)));
#endif
  if constexpr (Vector::size == 4) return quad;
}

}  // namespace wavetile::cpu::WAVETILE_ISA
