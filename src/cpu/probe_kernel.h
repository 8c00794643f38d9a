// Loops that only move memory or only multiply. Each returns something that depends on all its
// work.
#pragma once

#include "cpu/gemm/form_kernel.h"

namespace wavetile::cpu::WAVETILE_ISA {

inline void probe_map(const void* first, const void* second, void* output, Index count,
                      bool stream) {
  const auto* a = static_cast<const float*>(first);
  const auto* b = static_cast<const float*>(second != nullptr ? second : first);
  generate<Float32>(static_cast<float*>(output), count, stream, [=](Index i, auto extent) {
    return load_next<Float32>(a + i, extent) | load_next<Float32>(b + i, extent);
  });
}

inline float probe_read(const float* values, Index count) {
  Floats seen(0.0F);
  for_each_vector(0, count,
                  [&](Index i, auto extent) { seen |= load_next<Float32>(values + i, extent); });
  return xsimd::reduce_max(seen);
}

template <class Form>
float probe_multiply_add(Index count) {
  // Enough independent sums to hide the latency of every unit, and few enough for the registers.
  constexpr Index chains = register_count * 3 / 4;
  Floats sums[chains];
  WAVETILE_UNROLL
  for (Index i = 0; i < chains; ++i) sums[i] = Floats(static_cast<float>(count + 1024 * i));
  const Floats small(0x1p-10F);
  for (Index done = 0; done < count; done += chains * lanes * Form::depth_step) {
    WAVETILE_UNROLL
    for (Floats& sum : sums) sum = Form::multiply_add(small, small, sum);
  }
  WAVETILE_UNROLL
  for (Index i = 1; i < chains; ++i) sums[0] += sums[i];
  return sums[0].first();
}

}  // namespace wavetile::cpu::WAVETILE_ISA
