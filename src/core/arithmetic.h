#pragma once

#include <cstddef>
#include <cstdint>

namespace wavetile {

/// Sizes, offsets and strides are signed and 64 bits wide everywhere.
using Index = std::int64_t;

inline constexpr Index cache_line_bytes = 64;
/// The floats in a cache line, which is a whole number of vectors in every instruction set.
inline constexpr Index line_floats = cache_line_bytes / Index{sizeof(float)};

constexpr Index ceil_div(Index value, Index divisor) { return (value + divisor - 1) / divisor; }
constexpr Index round_up(Index value, Index step) { return ceil_div(value, step) * step; }

/// The pitch for rows of this many floats. It is an odd number of cache lines, since rows that are
/// a power of two apart would compete for the same cache sets.
constexpr Index padded_pitch(Index floats) {
  return round_up(floats, 2 * line_floats) + line_floats;
}

/// For sizes of scratch memory. On overflow it returns a size so large that allocating it fails.
constexpr Index saturating_product(Index a, Index b) {
  constexpr Index too_much = Index{1} << 62;
  Index product = 0;
  return __builtin_mul_overflow(a, b, &product) || product > too_much ? too_much : product;
}

inline std::byte* offset_by(void* data, Index bytes) {
  return static_cast<std::byte*>(data) + bytes;
}
inline const std::byte* offset_by(const void* data, Index bytes) {
  return static_cast<const std::byte*>(data) + bytes;
}

/// The address `count` elements further on. It may lie past the end of the array, so use it only to
/// prefetch.
template <class Element>
[[gnu::always_inline]] inline const void* prefetch_address(const Element* address, Index count) {
  const auto bytes = static_cast<std::uintptr_t>(count) * sizeof(Element);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): pointer arithmetic may not leave the array.
  return reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(address) + bytes);
}

}  // namespace wavetile
