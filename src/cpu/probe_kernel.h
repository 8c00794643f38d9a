// Loops that only move memory or only multiply. Each one's result depends on all its work, so that
// the compiler cannot drop any.
#pragma once

#include "cpu/gemm/amx_micro_kernel.h"

namespace wavetile::cpu::WAVETILE_ISA {

inline void probe_map(const void* first, const void* second, void* output, Index count,
                      bool stream) {
  const auto* a = static_cast<const float*>(first);
  const auto* b = static_cast<const float*>(second != nullptr ? second : first);
  generate<Float32>(static_cast<float*>(output), count, stream, [=](Index i, auto extent) {
    return load_and_prefetch<Float32>(a + i, extent) | load_and_prefetch<Float32>(b + i, extent);
  });
}

inline float probe_read(const float* values, Index count) {
  // On a Zen 3, one stream gets only two thirds of the rate that this many do.
  constexpr Index streams = 6;
  const Index length = count / (streams * line_floats) * line_floats;
  Floats seen(0.0F);
  for (Index i = 0; i < length; i += lanes) {
    Floats step(0.0F);  // Apart from `seen`, so that one step does not wait for the last.
    WAVETILE_UNROLL
    for (Index stream = 0; stream < streams; ++stream)
      step |= Floats::load_unaligned(values + stream * length + i);
    seen |= step;
  }
  for_each_vector(streams * length, count,
                  [&](Index i, auto extent) { seen |= load<Float32>(values + i, extent); });
  return xsimd::reduce_max(seen);
}

template <class Format>
float probe_multiply_add(Index count) {
  // Enough independent accumulators to hide the latency of every FMA unit, and few enough for the
  // registers.
  constexpr Index chains = register_count * 3 / 4;
  Floats accumulators[chains];
  WAVETILE_UNROLL
  for (Index i = 0; i < chains; ++i) accumulators[i] = Floats(static_cast<float>(count + 1024 * i));
  const Floats small(0x1p-10F);
  for (Index done = 0; done < count; done += chains * lanes * Format::depth_step) {
    WAVETILE_UNROLL
    for (Floats& sum : accumulators) sum = Format::multiply_add(small, small, sum);
  }
  WAVETILE_UNROLL
  for (Index i = 1; i < chains; ++i) accumulators[0] += accumulators[i];
  return accumulators[0].first();
}

template <class Unit>
float probe_amx(Index count) {
  constexpr int accumulators = 4;
  // The operands' bits vary, since AMX's clock depends on the power that it draws.
  alignas(cache_line_bytes) std::uint16_t operand[tmm_side * tmm_depth];
  for (Index i = 0; i < tmm_side * tmm_depth; ++i)
    operand[i] = static_cast<std::uint16_t>(0x3F00 | (i * i * 40503 & 0x80FF));
  Unit::configure_tiles(true);
  for_each_register<4>(
      [&]<int I>() { Unit::template load<accumulators + I>(operand, tmm_row_bytes); });
  for (Index done = 0; done < count; done += accumulators * tmm_side * tmm_side * tmm_depth) {
    for_each_register<accumulators>([]<int Sum>() {
      Unit::template multiply_add<Sum, accumulators + Sum / 2, accumulators + 2 + Sum % 2>();
    });
  }
  alignas(cache_line_bytes) float result[tmm_side * tmm_side];
  Unit::template store<0>(result, tmm_row_bytes);
  Unit::configure_tiles(false);
  return result[0];
}

}  // namespace wavetile::cpu::WAVETILE_ISA
