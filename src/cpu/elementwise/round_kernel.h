#pragma once

#include "cpu/simd/storage.h"

namespace wavetile::cpu::WAVETILE_ISA {

template <class Type>
[[gnu::flatten]] void narrow_floats(const void* input, const void* /*second*/, void* output,
                                    Index count, bool stream) {
  const auto* values = static_cast<const float*>(input);
  generate<Type>(static_cast<typename Type::Element*>(output), count, stream,
                 [=](Index i, auto extent) { return load<Float32>(values + i, extent); });
}

}  // namespace wavetile::cpu::WAVETILE_ISA
