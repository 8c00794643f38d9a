// The log-probability stage: one read of each row of logits gives the log-probabilities of its two
// arcs.
#pragma once

#include "cpu/simd/math.h"
#include "cpu/simd/storage.h"
#include "cpu/transducer/jobs.h"

namespace wavetile::cpu::WAVETILE_ISA {

/// Which of the classes from `start` on equal `wanted`.
WAVETILE_INLINE Floats::batch_bool_type is_class(Index start, std::int32_t wanted) {
  return xsimd::batch_bool_cast<float>(Ints(wanted) - lane_numbers<Ints>() ==
                                       Ints(static_cast<std::int32_t>(start)));
}

/// The sum of exp(shifted(logit)) over the classes that no arc uses. A confident model puts nearly
/// all the mass on the two arcs, and adding those in float32 would round away the other classes'
/// mass, which is the whole loss.
template <class Type, class Shift>
WAVETILE_INLINE double sum_other_classes(const typename Type::Element* row, Index classes,
                                         std::int32_t blank, std::int32_t label,
                                         const Shift& shifted) {
  // Float32 adds up 32 terms a lane at most, which bounds its drift near 5e-7 on equal logits.
  constexpr Index span = 32 * lanes;
  constexpr Index group = group_vectors * lanes;
  const auto term = [&](Index i, auto extent) {
    return keep_lanes(exp(shifted(load_and_prefetch<Type>(row + i, extent))), extent, 0.0F);
  };
  const auto without_arcs = [&](Index i, Floats terms) {
    return xsimd::select(is_class(i, blank) | is_class(i, label), Floats(0.0F), terms);
  };
  double total = 0;
  for (Index i = 0; i < classes;) {
    const Index end = min_index(classes, i + span);
    Floats sum(0.0F);
    for (; i + group <= end; i += group) {
      Floats terms[group_vectors];
      WAVETILE_UNROLL
      for (Index v = 0; v < group_vectors; ++v) terms[v] = term(i + v * lanes, FullVector{});
      if ((blank & -group) == i || (label & -group) == i) [[unlikely]] {
        WAVETILE_UNROLL
        for (Index v = 0; v < group_vectors; ++v) terms[v] = without_arcs(i + v * lanes, terms[v]);
      }
      WAVETILE_UNROLL
      for (const Floats& terms_of_vector : terms) sum += terms_of_vector;
    }
    for_each_vector(i, end, [&](Index j, auto extent) { sum += without_arcs(j, term(j, extent)); });
    total += static_cast<double>(xsimd::reduce_add(sum));
    i = end;
  }
  return total;
}

// A row of up to this many classes would spend much of its time waiting for its sum across the
// lanes.
inline constexpr Index max_short_row = 4 * lanes;

/// `sum_other_classes` without a shift, for a vector's worth of rows at a time. Their exponentials
/// overlap, and one transposition replaces all their sums across the lanes.
template <class Type>
[[gnu::flatten, gnu::noinline]] void sum_short_rows(RowBlock& block) {
  for (Index first = 0; first < block.count; first += lanes) {
    Floats sums[lanes];
    WAVETILE_UNROLL
    for (Floats& sum : sums) sum = Floats(0.0F);
    for_each_vector(0, block.classes, [&](Index i, auto extent) {
      const auto is_blank = is_class(i, block.blank);
      WAVETILE_UNROLL
      for (Index r = 0; r < lanes; ++r) {
        const Index row = min_index(first + r, block.count - 1);  // Spare lanes repeat the last.
        const auto* logits = static_cast<const typename Type::Element*>(block.rows[row]);
        const Floats terms =
            keep_lanes(exp(load_and_prefetch<Type>(logits + i, extent)), extent, 0.0F);
        sums[r] += xsimd::select(is_blank | is_class(i, block.labels[row]), Floats(0.0F), terms);
      }
    });
    transpose(sums);
    WAVETILE_UNROLL
    for (Index half = lanes / 2; half > 0; half /= 2) {
      WAVETILE_UNROLL
      for (Index r = 0; r < half; ++r) sums[r] += sums[r + half];
    }
    alignas(Floats) float totals[lanes];
    sums[0].store_aligned(totals);
    for (Index r = 0; r < lanes; ++r) block.others[first + r] = static_cast<double>(totals[r]);
  }
}

// A row whose largest logit is between these needs no shift, which is the usual subtraction of that
// maximum: its exponentials sum to between 2^-40 and 2^90, far from both ends of float32. That
// holds for most rows, and saves the search for their maximum.
inline constexpr float lowest_unshifted_max = -27;
inline constexpr float highest_unshifted_max = 41;

/// If the row has a NaN, the result may be anything.
template <class Type>
WAVETILE_INLINE float row_max(const typename Type::Element* row, Index classes) {
  Floats largest[2] = {Floats(-infinity), Floats(-infinity)};  // Two chains, for the latency.
  for_each_vector(0, classes, [&](Index i, auto extent) {
    const Floats values = keep_lanes(load<Type>(row + i, extent), extent, -infinity);
    const Floats larger = xsimd::max(largest[0], values);
    largest[0] = largest[1];
    largest[1] = larger;
  });
  return xsimd::reduce_max(xsimd::max(largest[0], largest[1]));
}

/// What to subtract from a row's logits: their maximum, or 0 if the row needs no shift or is all
/// -inf.
WAVETILE_INLINE float safe_shift(float max_logit) {
  const bool needs_no_shift =
      max_logit >= lowest_unshifted_max && max_logit <= highest_unshifted_max;
  return needs_no_shift || max_logit == -infinity ? 0.0F : max_logit;
}

/// Whether a sum taken without a shift shows that `safe_shift` would be 0. It takes one row, or a
/// vector of rows.
template <class Value>
WAVETILE_INLINE auto proves_no_shift(Value others, Index classes, Value blank_logit,
                                     Value label_logit) {
  const Value lowest(lowest_unshifted_max);
  const Value highest(highest_unshifted_max);
  // These are about half of exp(highest_unshifted_max), and twice exp(lowest_unshifted_max).
  const Value most_others(0x1p58);
  const Value enough_others(0x1p-38 * static_cast<double>(classes));
  return others <= most_others && blank_logit <= highest && label_logit <= highest &&
         (blank_logit >= lowest || label_logit >= lowest || others >= enough_others);
}

WAVETILE_INLINE void store_as_floats(float* address, Doubles values) {
  using Narrow [[gnu::vector_size(sizeof(Doubles) / 2)]] = float;
  const Narrow narrow = __builtin_convertvector(values.data, Narrow);
  std::memcpy(address, &narrow, sizeof narrow);
}

/// Turns the arcs' shifted logits into log-probabilities.
inline void normalise_arcs(RowBlock& block) {
  const Doubles blank(block.blank);
  // In one loop, the exponentials and the logarithm would make a chain too long to overlap the
  // next.
  alignas(Doubles) double sums[RowBlock::capacity];
  for (Index i = 0; i < block.count; i += double_lanes) {
    const auto label_is_blank = Doubles::load_unaligned(block.labels + i) == blank;
    const Doubles sum = Doubles::load_unaligned(block.others + i) +
                        exp(Doubles::load_unaligned(block.blank_arc + i)) +
                        xsimd::select(label_is_blank, Doubles(0.0),
                                      exp(Doubles::load_unaligned(block.label_arc + i)));
    // A row masked throughout has no arcs. Any positive sum keeps them at -inf.
    at_least(sum, Doubles(0x1p-100)).store_aligned(sums + i);
  }
  for (Index i = 0; i < block.count; i += double_lanes) {
    const Doubles blank_logit = Doubles::load_unaligned(block.blank_arc + i);
    const Doubles label_logit = Doubles::load_unaligned(block.label_arc + i);
    const Doubles positive_sum = Doubles::load_aligned(sums + i);
    const Doubles log_sum = xsimd::log(positive_sum);
    (blank_logit - log_sum).store_unaligned(block.blank_arc + i);
    (label_logit - log_sum).store_unaligned(block.label_arc + i);
    const Doubles inverse = Doubles(1.0) / positive_sum;
    store_as_floats(block.inverse_sum + i, inverse);
    store_as_floats(block.others_share + i, Doubles::load_unaligned(block.others + i) * inverse);
  }
}

/// Completes the durations' log-softmax, once their maximum has been subtracted.
inline void normalise_durations(const RowBlock& block) {
  const Index count = block.durations;
  double* const values = block.duration_log_probs;
  alignas(Doubles) double column[RowBlock::capacity] = {};
  alignas(Doubles) double sums[RowBlock::capacity] = {};
  for (Index duration = 0; duration < count; ++duration) {
    for (Index i = 0; i < block.count; ++i) column[i] = values[i * count + duration];
    for (Index i = 0; i < block.count; i += double_lanes) {
      (Doubles::load_aligned(sums + i) + exp(Doubles::load_aligned(column + i)))
          .store_aligned(sums + i);
    }
  }
  for (Index i = 0; i < block.count; i += double_lanes) {
    xsimd::log(at_least(Doubles::load_aligned(sums + i), Doubles(1.0))).store_aligned(sums + i);
  }
  for (Index i = 0; i < block.count; ++i) {
    for (Index duration = 0; duration < count; ++duration) values[i * count + duration] -= sums[i];
  }
}

template <class Type>
[[gnu::flatten, gnu::noinline]] void duration_log_probs(const RowBlock& block) {
  const Index count = block.durations;
  for (Index i = 0; i < block.count; ++i) {
    const auto* logits = static_cast<const typename Type::Element*>(block.rows[i]) + block.classes;
    double* const values = block.duration_log_probs + i * count;
    double max_logit = -__DBL_MAX__;  // Finite, so that durations that are all masked stay at -inf.
    for (Index duration = 0; duration < count; ++duration) {
      values[duration] = static_cast<double>(load_one<Type>(logits + duration));
      max_logit = max_logit > values[duration] ? max_logit : values[duration];
    }
    for (Index duration = 0; duration < count && block.fused_log_softmax; ++duration)
      values[duration] -= max_logit;
  }
  if (block.fused_log_softmax) normalise_durations(block);
}

template <class Type>
void finish_log_probs(RowBlock& block) {
  if (block.fused_log_softmax) normalise_arcs(block);
  if (block.durations > 0) duration_log_probs<Type>(block);
}

/// Reads the logits of a row's arcs, without a shift.
template <class Type>
WAVETILE_INLINE void read_arcs(RowBlock& block, Index i) {
  const auto* row = static_cast<const typename Type::Element*>(block.rows[i]);
  const std::int32_t label = block.labels[i];
  block.shift[i] = 0;
  block.blank_arc[i] = load_one<Type>(row + block.blank);
  block.label_arc[i] = label == no_label ? -infinity : load_one<Type>(row + label);
}

/// Sums short rows without a shift. Returns false if a row may need its maximum subtracted. A stale
/// lane beyond the last row can also make it return false, which costs only time.
template <class Type>
WAVETILE_INLINE bool sum_short_rows_unshifted(RowBlock& block) {
  sum_short_rows<Type>(block);
  for (Index i = 0; i < block.count; ++i) read_arcs<Type>(block, i);
  bool need_no_shift = true;
  for (Index i = 0; i < block.count; i += double_lanes) {
    need_no_shift &=
        xsimd::all(proves_no_shift(Doubles::load_unaligned(block.others + i), block.classes,
                                   Doubles::load_unaligned(block.blank_arc + i),
                                   Doubles::load_unaligned(block.label_arc + i)));
  }
  return need_no_shift;
}

template <class Type>
[[gnu::flatten]] void row_log_probs(RowBlock& block) {
  const Index classes = block.classes;
  const std::int32_t blank = block.blank;
  double* const others = block.others;
  const bool are_short = block.fused_log_softmax && classes <= max_short_row;
  if (are_short && sum_short_rows_unshifted<Type>(block)) return finish_log_probs<Type>(block);
  float shift = 0;
  for (Index i = 0; i < block.count; ++i) {
    const auto* row = static_cast<const typename Type::Element*>(block.rows[i]);
    const std::int32_t label = block.labels[i];
    // After a row that needed a shift, the next one's maximum is found first. The result is the
    // same either way.
    const bool tries_unshifted = block.fused_log_softmax && (are_short || shift == 0);
    shift = 0;
    if (tries_unshifted && !are_short) {
      others[i] = sum_other_classes<Type>(row, classes, blank, label, [](Floats x) { return x; });
    }
    read_arcs<Type>(block, i);
    if (!block.fused_log_softmax ||
        (tries_unshifted &&
         proves_no_shift(others[i], classes, block.blank_arc[i], block.label_arc[i])))
      continue;
    shift = safe_shift(row_max<Type>(row, classes));
    others[i] =
        sum_other_classes<Type>(row, classes, blank, label, [=](Floats x) { return x - shift; });
    block.shift[i] = shift;
    block.blank_arc[i] -= shift;
    block.label_arc[i] -= shift;
  }
  finish_log_probs<Type>(block);
}

[[gnu::flatten]] inline void add_row_part(const RowPart& part, PartialSoftmax& partial) {
  const auto [logits, classes, blank, label] = part;
  if (const float max_logit = row_max<Float32>(logits, classes); max_logit > partial.max_logit)
    partial.max_logit = max_logit;
  const float shift = safe_shift(partial.max_logit);
  // Once anything has been summed the shift can only grow, so the sum is only ever scaled down.
  if (shift > partial.shift)
    partial.others *= __builtin_exp(static_cast<double>(partial.shift) - shift);
  partial.shift = shift;
  partial.others += sum_other_classes<Float32>(logits, classes, blank, label,
                                               [=](Floats x) { return x - shift; });
  if (blank >= 0 && blank < classes) partial.blank_logit = logits[blank];
  if (label >= 0 && label < classes) partial.label_logit = logits[label];
}

}  // namespace wavetile::cpu::WAVETILE_ISA
