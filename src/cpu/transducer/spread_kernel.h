// The spread stage: a row's gradient is its occupancy times its softmax, less each arc's posterior
// at that arc's class. The sweep has already worked out those two entries.
#pragma once

#include <type_traits>

#include "cpu/transducer/score_kernel.h"

namespace wavetile::cpu::WAVETILE_ISA {

/// `entries(row)` gives the function of `generate` for a row that is not negligible.
template <class Type, class Entries>
WAVETILE_INLINE void write_rows(const GradientJob& job, const GradientRow* rows, Index count,
                                const Entries& entries) {
  constexpr float negligible = transducer::negligible_gradient<std::is_same_v<Type, Float16>>;
  for (const GradientRow* row = rows; row < rows + count; ++row) {
    auto* grad = static_cast<typename Type::Element*>(row->grad);
    const float reach = row->gradient.reach();
    if (reach == 0 || row->scale == 0 || reach * __builtin_fabsf(row->scale) < negligible) {
      generate<Type>(grad, job.classes, job.stream, [](Index, auto) { return Floats(0.0F); });
    } else {
      generate<Type>(grad, job.classes, job.stream, entries(*row));
    }
  }
}

template <class Type, bool IsFused, bool IsClamped>
[[gnu::flatten, gnu::noinline]] void write_gradients(const GradientJob job, const GradientRow* rows,
                                                     Index count) {
  const Floats limit = job.clamp > 0 ? Floats(job.clamp) : Floats(infinity);
  write_rows<Type>(job, rows, count, [&](const GradientRow& row) {
    const RowGradient gradient = row.gradient;
    [[maybe_unused]] const auto* logits = static_cast<const typename Type::Element*>(row.logits);
    return [=, label = row.label, scale = row.scale](Index i, [[maybe_unused]] auto extent) {
      Floats values(gradient.weight);  // Without the softmax it is 0, or the utterance's NaN.
      if constexpr (IsFused) values *= exp(load_next<Type>(logits + i, extent) - gradient.shift);
      values = xsimd::select(is_class(i, label), Floats(gradient.at_label), values);
      values = xsimd::select(is_class(i, job.blank), Floats(gradient.at_blank), values);
      if constexpr (IsClamped) values = at_most(at_least(values, -limit), limit);
      return values * scale;
    };
  });
}

/// The sweep has worked out all of these.
template <class Type>
[[gnu::flatten, gnu::noinline]] void write_durations(const GradientJob job, const GradientRow* rows,
                                                     Index count) {
  for (const GradientRow* row = rows; row < rows + count; ++row) {
    auto* grad = static_cast<typename Type::Element*>(row->grad) + job.classes;
    generate<Type, 1>(grad, job.durations, false, [&](Index i, auto extent) {
      const Floats zero(0.0F);
      const Floats entries = row->scale == 0 ? zero : load<Float32>(row->at_durations + i, extent);
      return xsimd::select(entries == zero, zero, entries * row->scale);  // It may be infinite.
    });
  }
}

template <class Type>
void spread_rows(const GradientJob& job, const GradientRow* rows, Index count) {
  if (!job.fused_log_softmax) {
    write_gradients<Type, false, true>(job, rows, count);
  } else if (job.clamp > 0) {
    write_gradients<Type, true, true>(job, rows, count);
  } else {
    write_gradients<Type, true, false>(job, rows, count);
  }
  if (job.durations > 0) write_durations<Type>(job, rows, count);
}

}  // namespace wavetile::cpu::WAVETILE_ISA
