#pragma once

#include <cuda_runtime.h>

#include "../../cpp/halves.h"

// NOLINTBEGIN(bugprone-reserved-identifier)
struct __nv_bfloat16 {
  std::uint16_t bits;
};

inline float __bfloat162float(__nv_bfloat16 value) {
  return wavetile::test::from_bfloat16(value.bits);
}
inline __nv_bfloat16 __float2bfloat16_rn(float value) {
  return {wavetile::test::to_bfloat16(value)};
}
// NOLINTEND(bugprone-reserved-identifier)
