// The helpers of CANN's operator library that both a host and a kernel have. A divisor of 0 is no
// error in them.
#pragma once

#include <cstdint>

namespace Ops::Base {
inline namespace simulated {

template <class T>
constexpr T FloorDiv(T value, T divisor) {
  return divisor == 0 ? value : value / divisor;
}
template <class T>
constexpr T CeilDiv(T value, T divisor) {
  const bool rounds_up = divisor != 0 && value % divisor != 0 && (value > 0) == (divisor > 0);
  return static_cast<T>(FloorDiv(value, divisor) + (rounds_up ? 1 : 0));
}
template <class T>
constexpr T FloorAlign(T value, T multiple) {
  return static_cast<T>(FloorDiv(value, multiple) * multiple);
}
template <class T>
constexpr T CeilAlign(T value, T multiple) {
  return static_cast<T>(CeilDiv(value, multiple) * multiple);
}

// On the host, these take a context.
template <class... Context>
constexpr uint32_t GetUbBlockSize(const Context*... /*context*/) {
  return 32;
}
template <class... Context>
constexpr uint32_t GetVRegSize(const Context*... /*context*/) {
  return 256;
}

}  // namespace simulated
}  // namespace Ops::Base
