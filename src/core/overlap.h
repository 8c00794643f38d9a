// Whether strided views share memory. The answers are exact, so interleaved views and column slices
// of one buffer are told apart; a layout that would take too long to decide counts as overlapping.
// The views must have passed the checks of their layout.
#pragma once

#include "wavetile/tensor_view.h"

namespace wavetile {

bool overlaps_itself(const ConstTensorView& view);
bool overlaps(const ConstTensorView& first, const ConstTensorView& second);

/// Whether each index has the same address in both views.
bool same_elements(const ConstTensorView& first, const ConstTensorView& second);

inline bool is_contiguous(const ConstTensorView& view) {
  return view.element_count() == 0 ||
         same_elements(view, {view.data(), view.dtype(), view.shape()});
}

}  // namespace wavetile
