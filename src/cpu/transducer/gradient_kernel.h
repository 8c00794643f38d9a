// The gradient stage: a row's gradient is its occupancy times its softmax, less each arc's
// posterior at that arc's class. The forward-backward pass has already computed those two entries.
#pragma once

#include <type_traits>

#include "cpu/transducer/log_probs_kernel.h"

namespace wavetile::cpu::WAVETILE_ISA {

template <class Type>
WAVETILE_INLINE typename Type::Element* gradient_row(const GradientRows& rows, Index row) {
  return reinterpret_cast<typename Type::Element*>(static_cast<std::byte*>(rows.grad) +
                                                   row * rows.grad_step_bytes);
}

WAVETILE_INLINE const RowGradient& cell_of(const GradientRows& rows, Index row) {
  return *reinterpret_cast<const RowGradient*>(rows.cells + row * rows.cell_floats);
}

template <class Type>
WAVETILE_INLINE bool is_negligible(const GradientRows& rows, Index row) {
  constexpr float negligible = transducer::negligible_gradient<std::is_same_v<Type, Float16>>;
  const float max_magnitude = cell_of(rows, row).max_magnitude();
  return max_magnitude == 0 || max_magnitude * __builtin_fabsf(rows.scale) < negligible;
}

/// Returns the function that gives `generate` a row's gradient. The row is not negligible.
template <class Type, bool IsFused, bool IsClamped>
WAVETILE_INLINE auto entries_of(const GradientJob& job, const GradientRows& rows, Index row) {
  const auto* logits = reinterpret_cast<const typename Type::Element*>(
      static_cast<const std::byte*>(rows.logits) + row * rows.logit_step_bytes);
  const Floats limit = job.clamp > 0 ? Floats(job.clamp) : Floats(infinity);
  return [=, gradient = cell_of(rows, row), label = rows.labels[row] - job.first_class,
          blank = job.blank - job.first_class,
          scale = rows.scale](Index i, [[maybe_unused]] auto extent) WAVETILE_INLINE_LAMBDA {
    Floats values(gradient.weight);  // Without the softmax it is 0, or the utterance's NaN.
    if constexpr (IsFused)
      values *= exp(load_and_prefetch<Type>(logits + i, extent) - gradient.shift);
    values = xsimd::select(is_class(i, label), Floats(gradient.at_label), values);
    values = xsimd::select(is_class(i, blank), Floats(gradient.at_blank), values);
    if constexpr (IsClamped) values = at_most(at_least(values, -limit), limit);
    return values * scale;
  };
}

/// The cache line that two rows share gets ordinary stores, and a miss on it would hold up the
/// non-temporal ones.
WAVETILE_INLINE void prefetch_shared_line(const GradientRows& rows, Index row) {
  prefetch_l1(static_cast<const std::byte*>(rows.grad), (row + 3) * rows.grad_step_bytes);
}

template <class Type>
[[gnu::flatten, gnu::noinline]] void write_zeros(typename Type::Element* grad, Index count,
                                                 bool stream) {
  generate<Type, 1>(grad, count, stream, [](Index, auto) { return Floats(0.0F); });
}

template <class Type, bool IsFused, bool IsClamped>
[[gnu::flatten, gnu::noinline]] void write_gradients(const GradientJob job,
                                                     const GradientRows rows) {
  for (Index row = 0; row < rows.count; ++row) {
    auto* const grad = gradient_row<Type>(rows, row);
    prefetch_shared_line(rows, row);
    if (is_negligible<Type>(rows, row)) {
      write_zeros<Type>(grad, job.classes, job.stream);
    } else {
      generate<Type>(grad, job.classes, job.stream,
                     entries_of<Type, IsFused, IsClamped>(job, rows, row));
    }
  }
}

/// Writes `Rows` short rows from `first`, of which none is negligible. It computes them all before
/// it stores any, so that their exponentials overlap.
template <class Type, Index Vectors, Index Rows>
WAVETILE_INLINE void write_short_rows(const GradientJob& job, const GradientRows& rows,
                                      Index first) {
  constexpr Index whole = (Vectors - 1) * lanes;
  const Tail rest{job.classes - whole};
  Floats values[Rows][Vectors];
  WAVETILE_UNROLL
  for (Index row = 0; row < Rows; ++row) {
    const auto entries = entries_of<Type, true, false>(job, rows, first + row);
    WAVETILE_UNROLL
    for (Index v = 0; v + 1 < Vectors; ++v) values[row][v] = entries(v * lanes, FullVector{});
    values[row][Vectors - 1] = entries(whole, rest);
  }
  WAVETILE_UNROLL
  for (Index row = 0; row < Rows; ++row) {
    auto* const grad = gradient_row<Type>(rows, first + row);
    WAVETILE_UNROLL
    for (Index v = 0; v < Vectors; ++v) {
      prefetch_ahead(grad + v * lanes);
      v + 1 < Vectors ? store<Type>(grad + v * lanes, values[row][v])
                      : store<Type>(grad + whole, values[row][v], rest);
    }
  }
}

/// For rows of this many vectors or fewer, where a loop would cost as much as the arithmetic.
template <class Type, Index Vectors = max_short_row / lanes>
[[gnu::flatten, gnu::noinline]] void write_short_gradients(const GradientJob job,
                                                           const GradientRows rows) {
  if constexpr (Vectors > 1) {
    if (job.classes <= (Vectors - 1) * lanes)
      return write_short_gradients<Type, Vectors - 1>(job, rows);
  }
  // As many vectors at a time as the longest short row has. More were no faster.
  constexpr Index group = max_short_row / lanes / Vectors;
  for (Index row = 0; row < rows.count;) {
    bool is_whole_group = row + group <= rows.count;
    for (Index i = 0; i < group; ++i)
      is_whole_group = is_whole_group && !is_negligible<Type>(rows, row + i);
    if (is_whole_group) {
      write_short_rows<Type, Vectors, group>(job, rows, row);
    } else if (is_negligible<Type>(rows, row)) {
      auto* const grad = gradient_row<Type>(rows, row);
      for_each_vector(0, job.classes,
                      [&](Index i, auto extent) { store<Type>(grad + i, Floats(0.0F), extent); });
    } else {
      write_short_rows<Type, Vectors, 1>(job, rows, row);
    }
    row += is_whole_group ? group : 1;
  }
}

/// The forward-backward pass has computed these entries, so they are only scaled.
template <class Type>
[[gnu::flatten, gnu::noinline]] void write_durations(const GradientJob job,
                                                     const GradientRows rows) {
  for (Index row = 0; row < rows.count; ++row) {
    const float* found = rows.cells + row * rows.cell_floats + rnnt_lattice_width;
    generate<Type, 1>(gradient_row<Type>(rows, row) + job.classes, job.durations, false,
                      [&](Index i, auto extent) {
                        const Floats zero(0.0F);
                        const Floats entries = load<Float32>(found + i, extent);
                        // The scale may be infinite, and a zero must stay zero.
                        return xsimd::select(entries == zero, zero, entries * rows.scale);
                      });
  }
}

template <class Type>
void row_gradients(const GradientJob& job, const GradientRows& rows) {
  if (rows.scale == 0) {
    for (Index row = 0; row < rows.count; ++row)
      write_zeros<Type>(gradient_row<Type>(rows, row), job.classes + job.durations, job.stream);
    return;
  }
  if (!job.fused_log_softmax) {
    write_gradients<Type, false, true>(job, rows);
  } else if (job.clamp > 0) {
    write_gradients<Type, true, true>(job, rows);
  } else if (job.classes <= max_short_row) {
    write_short_gradients<Type>(job, rows);
  } else {
    write_gradients<Type, true, false>(job, rows);
  }
  if (job.durations > 0) write_durations<Type>(job, rows);
}

}  // namespace wavetile::cpu::WAVETILE_ISA
