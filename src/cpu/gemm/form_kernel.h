// The forms in which a product's kernels hold its factors. A lane of a vector has one step of K:
// one element as a float32, or two bfloat16 side by side.
//
// A form loads a vector of steps, from the first element of the first. `depth_left` is how many
// elements of K there are from that one on.
#pragma once

#include "cpu/simd/quad.h"

namespace wavetile::cpu::WAVETILE_ISA {

template <class Type>
struct Widened : Type {
  using Element = typename Type::Element;
  static constexpr Index depth_step = 1;

  /// Consecutive steps, where K is contiguous.
  template <class Extent>
  WAVETILE_INLINE static Floats along(const Element* values, Index /*depth_left*/, Extent extent) {
    return load<Type>(values, extent);
  }

  /// One step of consecutive rows or columns, where those are contiguous.
  template <class Extent>
  WAVETILE_INLINE static Floats across(const Element* values, Index /*depth_stride*/,
                                       Index /*depth_left*/, Extent extent) {
    return load<Type>(values, extent);
  }

  WAVETILE_INLINE static Quad quad(const Element* values) { return load_quad<Type>(values); }

  template <class Vector>
  WAVETILE_INLINE static Vector multiply_add(Vector a, Vector b, Vector sum) {
    return in_order(xsimd::fma(a, b, sum));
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
    const Index count = lesser(depth_left, 2 * count_of(extent));
    if (count == 2 * lanes) return load_pairs(values);
    Floats pairs;
    read_part(values, count, pairs);
    return pairs;
  }

  WAVETILE_INLINE static Quad quad(const Element* values) { return repeat_quad<Quad>(values); }

  template <class Extent>
  WAVETILE_INLINE static Floats across(const Element* values, Index depth_stride, Index depth_left,
                                       Extent extent) {
    const Floats first =
        bits_as<float>(bits_as<std::uint32_t>(load<BFloat16>(values, extent)) >> 16);
    return depth_left > 1 ? first | load<BFloat16>(values + depth_stride, extent) : first;
  }
};

/// Prefetches `distance` elements on from all that `Form::across` reads.
template <class Form>
WAVETILE_INLINE void prefetch_across(const typename Form::Element* values, Index depth_stride,
                                     Index distance) {
  WAVETILE_UNROLL
  for (Index i = 0; i < Form::depth_step; ++i) prefetch_far(values, distance + i * depth_stride);
}

template <class Form>
WAVETILE_INLINE constexpr Index steps_in(Index depth) {
  return (depth + Form::depth_step - 1) / Form::depth_step;
}

}  // namespace wavetile::cpu::WAVETILE_ISA
