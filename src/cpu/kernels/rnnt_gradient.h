// RNN-T stage 4: a row's gradient is its occupancy times its softmax, less each arc's posterior at
// that arc's class.
#pragma once

#include <type_traits>

#include "cpu/kernel_table.h"
#include "cpu/kernels/rnnt_log_probs.h"

namespace wavetile::cpu::WAVETILE_ISA {

/// A gradient below this rounds to zero in float16, or is flushed in the other types.
template <class Type>
inline constexpr float negligible = std::is_same_v<Type, Float16> ? 0x1p-26F : 0x1p-126F;

template <class Type>
[[gnu::flatten]] void row_gradient(const GradientJob& job, const LatticeCell& cell,
                                   std::int32_t label, const void* logits, void* grad) {
  const auto* row = static_cast<const typename Type::Element*>(logits);
  const auto write = [&](const auto& compute) {
    generate<Type>(static_cast<typename Type::Element*>(grad), job.classes, job.stream, compute);
  };

  // No entry exceeds the occupancy.
  const float occupancy = cell.blank_posterior + cell.label_posterior;
  if (occupancy == 0 || occupancy * __builtin_fabsf(job.scale) < negligible<Type>) {
    write([](Index, auto) { return Floats(0.0F); });
    return;
  }

  const auto less_arcs = [blank = job.blank, label, to_blank = Floats(cell.blank_posterior),
                          to_label = Floats(cell.label_posterior)](Index i, Floats values) {
    values = xsimd::select(is_class(i, blank), values - to_blank, values);
    return xsimd::select(is_class(i, label), values - to_label, values);
  };
  const auto fused = [=, shift = Floats(cell.shift), weight = Floats(occupancy * cell.inverse_sum)](
                         Index i, auto extent) {
    return less_arcs(i, exp(load_next<Type>(row + i, extent) - shift) * weight);
  };
  const Floats scale(job.scale);
  const Floats limit = job.clamp > 0 ? Floats(job.clamp) : Floats(infinity);
  const auto clamped = [=](Floats values) { return at_most(at_least(values, -limit), limit); };

  if (!job.fused_log_softmax) {
    write([=](Index i, auto) { return clamped(less_arcs(i, Floats(0.0F))) * scale; });
  } else if (job.clamp > 0) {
    write([=](Index i, auto extent) { return clamped(fused(i, extent)) * scale; });
  } else {
    write([=](Index i, auto extent) { return fused(i, extent) * scale; });
  }
}

}  // namespace wavetile::cpu::WAVETILE_ISA
