#pragma once

#include <span>

#include "core/arithmetic.h"
#include "wavetile/tensor_view.h"

namespace wavetile::cpu {

/// Rounds `values` into the view's last axis, from `offset` elements into the view.
void write_rounded(std::span<const float> values, const TensorView& view, Index offset);

}  // namespace wavetile::cpu
