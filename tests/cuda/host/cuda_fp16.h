#pragma once

#include <cuda_runtime.h>

#include "../../cpp/halves.h"

// NOLINTBEGIN(bugprone-reserved-identifier)
struct __half {
  std::uint16_t bits;
};

inline float __half2float(__half value) { return wavetile::test::from_float16(value.bits); }
inline __half __float2half_rn(float value) { return {wavetile::test::to_float16(value)}; }
// NOLINTEND(bugprone-reserved-identifier)
