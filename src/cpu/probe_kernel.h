// Loops that only move memory or only multiply. Each returns something that depends on all its
// work.
#pragma once

#include "cpu/gemm/matrix_kernel.h"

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

template <class Unit>
float probe_matrix_unit(Index count) {
  constexpr int sums = 4;
  // The factors' bits vary, since the unit's clock depends on the power that it draws.
  alignas(cache_line_bytes) std::uint16_t factor[square_side * square_depth];
  for (Index i = 0; i < square_side * square_depth; ++i)
    factor[i] = static_cast<std::uint16_t>(0x3F00 | (i * i * 40503 & 0x80FF));
  Unit::engage(true);
  for_each_register<4>([&]<int I>() { Unit::template load<sums + I>(factor, square_row_bytes); });
  for (Index done = 0; done < count; done += sums * square_side * square_side * square_depth) {
    for_each_register<sums>(
        []<int Sum>() { Unit::template multiply_add<Sum, sums + Sum / 2, sums + 2 + Sum % 2>(); });
  }
  alignas(cache_line_bytes) float result[square_side * square_side];
  Unit::template store<0>(result, square_row_bytes);
  Unit::engage(false);
  return result[0];
}

}  // namespace wavetile::cpu::WAVETILE_ISA
