#pragma once

#include "core/integer_sigmoid.h"
#include "cpu/simd/math.h"
#include "cpu/simd/storage.h"

namespace wavetile::cpu::WAVETILE_ISA {

template <class Type>
[[gnu::flatten]] void float_sigmoid(const void* input, const void* /*second*/, void* output,
                                    Index count, bool stream) {
  using Element = typename Type::Element;
  const auto* x = static_cast<const Element*>(input);
  // A sigmoid holds few values at a time, so there are registers to interleave twice the usual
  // number of vectors.
  generate<Type, 2 * group_vectors>(
      static_cast<Element*>(output), count, stream, [=](Index i, auto extent) {
        const Floats values = load_and_prefetch<Type>(x + i, extent);
        return sizeof(Element) == sizeof(float) ? sigmoid(values)
                                                : sigmoid_for_16_bits<false>(values);
      });
}

/// Keeps two elements in each 32-bit lane, which saves the shuffles that widen and narrow.
[[gnu::flatten]] inline void bfloat16_sigmoid(const void* input, const void* /*second*/,
                                              void* output, Index count, bool /*stream*/) {
  const auto* x = static_cast<const std::uint16_t*>(input);
  auto* result = static_cast<std::uint16_t*>(output);
  // Ties round up rather than to even, which is cheaper, and the result is only an estimate anyway.
  // A NaN here came from bfloat16, so it has no low bits to carry into its sign.
  const auto rounded = [](Floats values) {
    return bits_as<std::uint32_t>(sigmoid_for_16_bits<true>(values)) + 0x8000U;
  };
  const auto of_pairs = [&](Floats pairs) {
    return bits_as<float>((rounded(BFloat16::first_of(pairs)) >> 16) |
                          (rounded(BFloat16::second_of(pairs)) & 0xFFFF0000U));
  };
  const Index done = 2 * map_full_vectors(
                             0, count / 2,
                             [&](Index pair, FullVector) {
                               prefetch_ahead(x + 2 * pair);
                               return of_pairs(load_pairs(x + 2 * pair));
                             },
                             [&](Index pair, Floats pairs) {
                               std::memcpy(result + 2 * pair, &pairs.data, sizeof pairs);
                             });
  if (done == count) return;
  Floats tail;
  masked_load(x + done, count - done, tail);
  masked_store(result + done, count - done, of_pairs(tail));
}

template <class Integer, int LastZero>
void integer_sigmoid(const void* input, const void* /*second*/, void* output, Index count,
                     bool /*stream*/) {
  using Vector = xsimd::batch<Integer, Arch>;
  constexpr Index width = Vector::size;
  const auto* x = static_cast<const Integer*>(input);
  auto* result = static_cast<Integer*>(output);
  const auto step = [](Vector values) {
    return xsimd::select(values > Vector(LastZero), Vector(1), Vector(0));
  };
  Index i = 0;
  for (; i + width <= count; i += width) {
    prefetch_ahead(x + i);
    step(Vector::load_unaligned(x + i)).store_unaligned(result + i);
  }
  if (i < count) {
    Vector tail;
    masked_load(x + i, count - i, tail);
    masked_store(result + i, count - i, step(tail));
  }
}

}  // namespace wavetile::cpu::WAVETILE_ISA
