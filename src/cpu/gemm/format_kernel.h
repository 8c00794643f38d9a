// The formats in which the GEMM kernels hold their operands. A lane of a vector has one step of K:
// one element as a float32, or two bfloat16 side by side.
//
// A format's functions load a vector of steps, given the address of its first element. `depth_left`
// is the number of elements of K from that one on.
#pragma once

#include "cpu/simd/storage.h"

namespace wavetile::cpu::WAVETILE_ISA {

template <class Type>
struct Widened : Type {
  using Element = typename Type::Element;
  static constexpr Index depth_step = 1;

  /// Loads consecutive steps of one row or column, where K is contiguous.
  template <class Extent>
  WAVETILE_INLINE static Floats along(const Element* values, Index /*depth_left*/, Extent extent) {
    return load<Type>(values, extent);
  }

  /// Loads one step of consecutive rows or columns, where those are contiguous.
  template <class Extent>
  WAVETILE_INLINE static Floats across(const Element* values, Index /*depth_stride*/,
                                       Index /*depth_left*/, Extent extent) {
    return load<Type>(values, extent);
  }

  WAVETILE_INLINE static Floats multiply_add(Floats a, Floats b, Floats sum) {
    return accumulate_product(a, b, sum);
  }
};

/// `DotProduct::multiply_add` adds both of a lane's products, in at most two roundings. An odd K
/// ends in a pair with a zero.
template <class DotProduct>
struct Paired : DotProduct {
  using Element = std::uint16_t;
  static constexpr Index depth_step = 2;

  template <class Extent>
  WAVETILE_INLINE static Floats along(const Element* values, Index depth_left, Extent extent) {
    const Index count = min_index(depth_left, 2 * count_of(extent));
    if (count == 2 * lanes) return load_pairs(values);
    Floats pairs;
    masked_load(values, count, pairs);
    return pairs;
  }

  template <class Extent>
  WAVETILE_INLINE static Floats across(const Element* values, Index depth_stride, Index depth_left,
                                       Extent extent) {
    const Floats first =
        bits_as<float>(bits_as<std::uint32_t>(load<BFloat16>(values, extent)) >> 16);
    return depth_left > 1 ? first | load<BFloat16>(values + depth_stride, extent) : first;
  }
};

/// Prefetches `distance` elements beyond each address that `Format::across` reads.
template <class Format>
WAVETILE_INLINE void prefetch_across(const typename Format::Element* values, Index depth_stride,
                                     Index distance) {
  WAVETILE_UNROLL
  for (Index i = 0; i < Format::depth_step; ++i) prefetch_l2(values, distance + i * depth_stride);
}

template <class Format>
WAVETILE_INLINE constexpr Index steps_in(Index depth) {
  return (depth + Format::depth_step - 1) / Format::depth_step;
}

}  // namespace wavetile::cpu::WAVETILE_ISA
