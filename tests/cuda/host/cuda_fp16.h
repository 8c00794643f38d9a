#pragma once

#include <cuda_runtime.h>

#include <algorithm>

// NOLINTBEGIN(bugprone-reserved-identifier)
struct __half {
  std::uint16_t bits;
};

inline float __half2float(__half value) {
  const unsigned magnitude = value.bits & 0x7FFFU;
  const float wide = magnitude >= 0x7C00 ? __uint_as_float(0x7F800000U | magnitude << 13U)
                                         : __uint_as_float(magnitude << 13U) * 0x1p112F;
  return value.bits > magnitude ? -wide : wide;
}

inline __half __float2half_rn(float value) {
  if (std::isnan(value)) return {0x7FFF};
  const float magnitude = std::min(std::abs(value), 0x1p16F);
  const int exponent = std::max(static_cast<int>(__float_as_uint(magnitude) >> 23U) - 127, -14);
  const auto steps = static_cast<int>(std::nearbyint(std::ldexp(magnitude, 10 - exponent)));
  return {static_cast<std::uint16_t>((exponent + 14) * 1024 + steps +
                                     (std::signbit(value) ? 0x8000 : 0))};
}
// NOLINTEND(bugprone-reserved-identifier)
