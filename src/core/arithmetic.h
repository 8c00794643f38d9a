#pragma once

#include <cstddef>
#include <cstdint>

namespace wavetile {

/// Sizes, offsets and strides are signed and 64 bits wide everywhere.
using Index = std::int64_t;

inline constexpr Index cache_line_bytes = 64;

constexpr Index ceil_div(Index value, Index divisor) { return (value + divisor - 1) / divisor; }
constexpr Index round_up(Index value, Index step) { return ceil_div(value, step) * step; }

inline std::byte* offset_by(void* data, Index bytes) {
  return static_cast<std::byte*>(data) + bytes;
}
inline const std::byte* offset_by(const void* data, Index bytes) {
  return static_cast<const std::byte*>(data) + bytes;
}

}  // namespace wavetile
