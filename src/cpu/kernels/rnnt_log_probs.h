// RNN-T stage 1: one read of each row of logits gives the log-probabilities of its two arcs.
#pragma once

#include "cpu/kernel_table.h"
#include "cpu/simd/math.h"
#include "cpu/simd/storage.h"

namespace wavetile::cpu::WAVETILE_ISA {

/// Which of the classes from `start` on equal `wanted`.
WAVETILE_INLINE Floats::batch_bool_type is_class(Index start, std::int32_t wanted) {
  return xsimd::batch_bool_cast<float>(lane_numbers<Ints>() + static_cast<std::int32_t>(start) ==
                                       Ints(wanted));
}

WAVETILE_INLINE Floats keep_lanes(Floats values, Whole /*extent*/, float /*filler*/) {
  return values;
}
WAVETILE_INLINE Floats keep_lanes(Floats values, Part part, float filler) {
  return xsimd::select(lane_numbers<Floats>() < Floats(static_cast<float>(part.count)), values,
                       Floats(filler));
}

/// The sum of exp(logit - shift) over the classes that no arc uses. A confident model puts nearly
/// all the mass on the two arcs, and adding those in float32 would round away the rest: the loss.
template <class Type>
WAVETILE_INLINE double sum_other_classes(const typename Type::Element* row, Index classes,
                                         std::int32_t blank, std::int32_t label, float shift) {
  // Float32 adds up 32 terms a lane at most, which bounds its drift near 5e-7 on equal logits.
  constexpr Index span = 32 * lanes;
  double total = 0;
  for (Index start = 0; start < classes; start += span) {
    const Index end = lesser(classes, start + span);
    Floats sum(0.0F);
    const auto term = [&](Index i, auto extent) {
      return keep_lanes(exp(load_next<Type>(row + i, extent) - shift), extent, 0.0F);
    };
    const auto add = [&](Index i, Floats terms) {
      sum += xsimd::select(is_class(i, blank) | is_class(i, label), Floats(0.0F), terms);
    };
    const Index done = map_whole_vectors(start, end, term, add);
    if (done < end) add(done, term(done, Part{end - done}));
    total += static_cast<double>(xsimd::reduce_add(sum));
  }
  return total;
}

/// The row's largest logit, or 0 if all are -inf. With a NaN in the row it may be anything.
template <class Type>
[[gnu::noinline]] float safe_shift(const typename Type::Element* row, Index classes) {
  Floats largest(-infinity);
  for_each_vector(0, classes, [&](Index i, auto extent) {
    largest = xsimd::max(largest, keep_lanes(load<Type>(row + i, extent), extent, -infinity));
  });
  const float shift = xsimd::reduce_max(largest);
  return shift == -infinity ? 0.0F : shift;
}

/// Whether a row's exponentials, taken without a shift, stay far from both ends of float32: their
/// sum is within about [2^-40, 2^60]. Most rows' do, which saves the search for the maximum.
WAVETILE_INLINE bool needs_no_shift(double others, float blank_logit, float label_logit) {
  const float peak = blank_logit < label_logit ? label_logit : blank_logit;
  return others <= 0x1p60 && peak <= 41.0F && (others >= 0x1p-40 || peak >= -27.0F);
}

/// Turns the arcs' shifted logits into log-probabilities.
inline void normalise_arcs(RowBlock& block, const double* others) {
  const Doubles blank(block.blank);
  for (Index i = 0; i < block.count; i += double_lanes) {
    const Doubles blank_logit = Doubles::load_unaligned(block.blank_arc + i);
    const Doubles label_logit = Doubles::load_unaligned(block.label_arc + i);
    const auto label_is_blank = Doubles::load_unaligned(block.labels + i) == blank;
    const Doubles sum = Doubles::load_unaligned(others + i) + exp(blank_logit) +
                        xsimd::select(label_is_blank, Doubles(0.0), exp(label_logit));
    // A row masked throughout has no arcs. Any positive sum keeps them at -inf.
    const Doubles positive_sum = at_least(sum, Doubles(0x1p-100));
    const Doubles log_sum = xsimd::log(positive_sum);
    (blank_logit - log_sum).store_unaligned(block.blank_arc + i);
    (label_logit - log_sum).store_unaligned(block.label_arc + i);
    (Doubles(1.0) / positive_sum).store_unaligned(block.inverse_sum + i);
  }
}

template <class Type>
[[gnu::flatten]] void row_log_probs(RowBlock& block) {
  const Index classes = block.classes;
  const std::int32_t blank = block.blank;
  double others[RowBlock::capacity] = {};
  for (Index i = 0; i < block.count; ++i) {
    const auto* row = static_cast<const typename Type::Element*>(block.rows[i]);
    const std::int32_t label = block.labels[i];
    float shift = 0;
    if (block.fused_log_softmax) others[i] = sum_other_classes<Type>(row, classes, blank, label, 0);
    const float blank_logit = load_one<Type>(row + blank);
    const float label_logit = label == no_label ? -infinity : load_one<Type>(row + label);
    if (block.fused_log_softmax && !needs_no_shift(others[i], blank_logit, label_logit)) {
      shift = safe_shift<Type>(row, classes);
      others[i] = sum_other_classes<Type>(row, classes, blank, label, shift);
    }
    block.shift[i] = shift;
    block.blank_arc[i] = static_cast<double>(blank_logit) - block.shift[i];
    block.label_arc[i] = static_cast<double>(label_logit) - block.shift[i];
  }
  if (block.fused_log_softmax) normalise_arcs(block, others);
}

}  // namespace wavetile::cpu::WAVETILE_ISA
