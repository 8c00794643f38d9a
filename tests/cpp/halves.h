// The tests' conversions of 16-bit floats, to nearest even. They share nothing with the kernels' or
// the simulator's, which they check.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

namespace wavetile::test {

inline float from_float16(std::uint16_t bits) {
  const unsigned magnitude = bits & 0x7FFFU;
  const float wide = magnitude >= 0x7C00 ? std::bit_cast<float>(0x7F800000U | magnitude << 13U)
                                         : std::bit_cast<float>(magnitude << 13U) * 0x1p112F;
  return bits > magnitude ? -wide : wide;
}

inline std::uint16_t to_float16(float value) {
  if (std::isnan(value)) return 0x7FFF;
  const float magnitude = std::min(std::abs(value), 0x1p16F);
  const int exponent =
      std::max(static_cast<int>(std::bit_cast<unsigned>(magnitude) >> 23U) - 127, -14);
  const auto steps = static_cast<int>(std::nearbyint(std::ldexp(magnitude, 10 - exponent)));
  return static_cast<std::uint16_t>((exponent + 14) * 1024 + steps +
                                    (std::signbit(value) ? 0x8000 : 0));
}

inline float from_bfloat16(std::uint16_t bits) {
  return std::bit_cast<float>(unsigned{bits} << 16U);
}

inline std::uint16_t to_bfloat16(float value) {
  if (std::isnan(value)) return 0x7FFF;
  const auto bits = std::bit_cast<unsigned>(value);
  return static_cast<std::uint16_t>((bits + 0x7FFFU + (bits >> 16U & 1U)) >> 16U);
}

}  // namespace wavetile::test
