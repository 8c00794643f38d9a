// Microbenchmarks of this machine's memory bandwidth and peak multiply-add rate, for `wavetile
// bench`. Not part of the public API.
#pragma once

#include <span>

#include "core/arithmetic.h"
#include "wavetile/dtype.h"

namespace wavetile::cpu {

/// Reads one or two arrays of the output's size, and writes the output, which may be `first`.
void probe_map(const float* first, const float* second, std::span<float> output);

void probe_read(std::span<const float> values);
/// Does `count` multiply-adds, with the instruction that matmul uses for operands of that type.
void probe_multiply_add(Index count, DType dtype);

}  // namespace wavetile::cpu
