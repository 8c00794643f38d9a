// Vectors for the instruction set being compiled, which the build names in WAVETILE_ISA.
//
// The linker keeps one copy of an inline function, and might hand a wide one to baseline code. So
// kernels live in the instruction set's namespace, and call only each other, xsimd and builtins.
//
// The instruction set's header supplies:
//   Floats, Doubles, Ints          xsimd's batches
//   Halves                         one 16-bit value for each lane of Floats
//   at_most, at_least              min and max that keep a NaN in x
//   to_upper_halves, upper_halves  move Halves to and from the top of each lane of Ints
//   from_float16, to_float16       exact, and rounded to nearest even
//   stream_store                   an aligned non-temporal store, ordered by stream_fence
//   transpose                      a square of Floats
// It may also overload the templates below with something faster.
#pragma once

#include <cstring>

#include "core/arithmetic.h"
#include WAVETILE_ISA_HEADER

// Kernels keep arrays of vectors in registers, which needs every helper inlined and every loop
// unrolled.
#define WAVETILE_INLINE [[gnu::always_inline]] inline
#define WAVETILE_INLINE_LAMBDA __attribute__((always_inline))
#define WAVETILE_UNROLL _Pragma("GCC unroll 32")

namespace wavetile::cpu::WAVETILE_ISA {

inline constexpr Index lanes = Floats::size;
inline constexpr Index double_lanes = Doubles::size;
inline constexpr float infinity = __builtin_inff();

constexpr Index min_index(Index a, Index b) { return a < b ? a : b; }

/// 0, 1, 2, ...
template <class Vector>
WAVETILE_INLINE Vector lane_numbers() {
  static constexpr typename Vector::value_type numbers[] = {0, 1, 2,  3,  4,  5,  6,  7,
                                                            8, 9, 10, 11, 12, 13, 14, 15};
  return Vector::load_unaligned(numbers);
}

/// The same bits as lanes of type T. On NEON, GCC makes a call of xsimd's bitwise_cast.
template <class T, class Vector>
WAVETILE_INLINE xsimd::batch<T, Arch> bits_as(Vector values) {
  return __builtin_bit_cast(typename xsimd::batch<T, Arch>::register_type, values.data);
}

/// sum + a b, in the register that holds `sum`, and in the order of the source. Left to itself, GCC
/// starts all of a tile's loads early, and moves or spills the accumulators to make room for them.
WAVETILE_INLINE Floats accumulate_product(Floats a, Floats b, Floats sum) {
#ifdef __FMA__
  auto bits = sum.data;
  asm volatile("vfmadd231ps %2, %1, %0" : "+v"(bits) : "v"(a.data), "v"(b.data));
#elif defined(__x86_64__)
  auto bits = xsimd::fma(a, b, sum).data;
  asm volatile("" : "+v"(bits));
#else
  auto bits = xsimd::fma(a, b, sum).data;
  asm volatile("" : "+w"(bits));
#endif
  return bits;
}

/// Hides how a pointer relates to others. In an unrolled loop, GCC would otherwise keep an offset
/// from one of them for every load, and run out of registers.
template <class T>
WAVETILE_INLINE T* own_register(T* pointer) {
  asm("" : "+r"(pointer));
  return pointer;
}

template <class Vector>
WAVETILE_INLINE Halves lower_halves(Vector bits) {
  return upper_halves(bits << 16);
}

/// Rounds to bfloat16, to nearest even, in the upper half of each lane. The lower half is garbage,
/// and no value may be NaN.
WAVETILE_INLINE Ints round_numbers_to_upper_halves(Floats values) {
  const Ints bits = bits_as<std::int32_t>(values);
  return bits + 0x7FFF + ((bits >> 16) & Ints(1));
}

/// The same for any values. Rounding could carry a NaN's payload into its sign, so a NaN is left as
/// it is. Arithmetic leaves NaNs quiet, so its upper half is still a NaN.
template <class Vector>
WAVETILE_INLINE Ints round_to_upper_halves(Vector values) {
  const Vector rounded = bits_as<float>(round_numbers_to_upper_halves(values));
  return bits_as<std::int32_t>(xsimd::select(xsimd::isnan(values), values, rounded));
}

/// Correctly rounded, which xsimd's operator / and sqrt are not on every instruction set.
template <class Vector>
WAVETILE_INLINE Vector divide(Vector x, Vector y) {
  return x / y;
}

template <class Vector>
WAVETILE_INLINE Vector square_root(Vector x) {
  return xsimd::sqrt(x);
}

/// 1 / x, to 2^-14.
template <class Vector>
WAVETILE_INLINE Vector approximate_reciprocal(Vector x) {
  return divide(Vector(1.0F), x);
}

/// x / sqrt(y), to 2 ulp, for a y that is neither subnormal nor +inf.
template <class Vector>
WAVETILE_INLINE Vector divide_by_sqrt(Vector x, Vector y) {
  return divide(x, square_root(y));
}

/// Reads only `count` elements, and zeroes the other lanes.
template <class T, class Vector>
WAVETILE_INLINE void masked_load(const T* address, Index count, Vector& values) {
  T padded[sizeof(Vector) / sizeof(T)] = {};
  std::memcpy(padded, address, static_cast<std::size_t>(count) * sizeof(T));
  std::memcpy(static_cast<void*>(&values), padded, sizeof padded);
}

template <class T, class Vector>
WAVETILE_INLINE void masked_store(T* address, Index count, Vector values) {
  std::memcpy(address, &values, static_cast<std::size_t>(count) * sizeof(T));
}

/// ldexp: x 2^n, for a whole n within the type's exponents. One step below them gives zero or a
/// subnormal, and one step above may give infinity.
template <class T>
WAVETILE_INLINE xsimd::batch<T, Arch> times_power_of_two(xsimd::batch<T, Arch> x,
                                                         xsimd::batch<T, Arch> n) {
  // The sum leaves the biased exponent in the lowest bits.
  if constexpr (sizeof(T) == sizeof(float)) {
    return x * bits_as<T>(bits_as<std::uint32_t>(n + (0x1p23F + 127)) << 23);
  } else {
    return x * bits_as<T>(bits_as<std::uint64_t>(n + (0x1p52 + 1023)) << 52);
  }
}

}  // namespace wavetile::cpu::WAVETILE_ISA
