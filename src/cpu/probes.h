// Work whose time is this machine's limit, for `wavetile bench`. Not part of the public API.
#pragma once

#include <span>

#include "core/arithmetic.h"
#include "wavetile/dtype.h"

namespace wavetile::cpu {

/// Reads one or two arrays of the output's size, and writes the output, which may be `first`.
void probe_map(const float* first, const float* second, std::span<float> output);

void probe_read(std::span<const float> values);
/// With the instruction that multiplies factors of that type.
void probe_multiply_add(Index count, DType dtype);

}  // namespace wavetile::cpu
