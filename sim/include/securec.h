// The bounded calls of the C library that CANN's code uses.
#pragma once

#include <cerrno>
#include <cstdarg>
#include <cstdio>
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

inline errno_t strcpy_s(char* dest, size_t destMax, const char* src) {
  return src == nullptr ? EINVAL : memcpy_s(dest, destMax, src, std::strlen(src) + 1);
}

inline errno_t strcat_s(char* dest, size_t destMax, const char* src) {
  if (dest == nullptr) return EINVAL;
  const size_t used = strnlen(dest, destMax);
  return strcpy_s(dest + used, destMax - used, src);
}

/// Returns the length, or -1 if the text was cut short.
[[gnu::format(printf, 4, 0)]] inline int vsnprintf_s(char* dest, size_t destMax, size_t count,
                                                     const char* format, va_list arguments) {
  const size_t room = count < destMax ? count + 1 : destMax;
  const int length = std::vsnprintf(dest, room, format, arguments);
  return static_cast<size_t>(length) < room ? length : -1;
}

[[gnu::format(printf, 4, 5)]] inline int snprintf_s(char* dest, size_t destMax, size_t count,
                                                    const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const int length = vsnprintf_s(dest, destMax, count, format, arguments);
  va_end(arguments);
  return length;
}

template <class... Arguments>
int sprintf_s(char* dest, size_t destMax, const char* format, Arguments... arguments) {
  return snprintf_s(dest, destMax, destMax, format, arguments...);
}

}  // namespace simulated_cann
