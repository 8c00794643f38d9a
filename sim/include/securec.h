// The bounded calls of the C library that CANN's code uses.
#pragma once

#include <cerrno>
#include <cstring>

inline namespace simulated_cann {

using errno_t = int;
inline constexpr errno_t EOK = 0;

inline errno_t memset_s(void* dest, size_t destMax, int value, size_t count) {
  if (dest == nullptr || count > destMax) return ERANGE;
  std::memset(dest, value, count);
  return EOK;
}

inline errno_t memcpy_s(void* dest, size_t destMax, const void* src, size_t count) {
  if (dest == nullptr || src == nullptr || count > destMax) return ERANGE;
  std::memcpy(dest, src, count);
  return EOK;
}

}  // namespace simulated_cann
