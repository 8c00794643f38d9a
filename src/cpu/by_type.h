// Arrays of kernels are indexed by DType, whose float types come first.
#pragma once

#include "core/arithmetic.h"
#include "wavetile/dtype.h"

namespace wavetile::cpu {

inline constexpr int float_type_count = 3;
inline constexpr int sigmoid_type_count = 6;

constexpr int kernel_index(DType dtype) { return static_cast<int>(dtype); }

}  // namespace wavetile::cpu
