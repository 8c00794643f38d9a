#pragma once

#include "cpu/simd/storage.h"

namespace wavetile::cpu::WAVETILE_ISA {

template <class Type>
[[gnu::flatten]] void asin_grad(const void* first, const void* second, void* output, Index count,
                                bool stream) {
  using Element = typename Type::Element;
  const auto* y = static_cast<const Element*>(first);
  const auto* dy = static_cast<const Element*>(second);
  generate<Type>(static_cast<Element*>(output), count, stream, [=](Index i, auto extent) {
    const Floats sine = load_and_prefetch<Type>(y + i, extent);
    // Next to +-1 the small factor is exact, whereas rounding y * y would lose most of 1 - y * y.
    return divide_by_sqrt(load_and_prefetch<Type>(dy + i, extent),
                          (Floats(1.0F) - sine) * (Floats(1.0F) + sine));
  });
}

}  // namespace wavetile::cpu::WAVETILE_ISA
