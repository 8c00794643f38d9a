// Arithmetic on single values, and the parts of the standard library that a kernel may use.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <tuple>
#include <utility>

#include "ascendc/kernel/language.h"

inline namespace simulated_cann {

// The vendor's compiler has these built in. The empty pack makes them lose overload resolution to a
// kernel's own, or the standard library's.
template <class T, class U, class... None>
constexpr std::common_type_t<T, U> min(const T& x, const U& y, None... /*none*/) {
  return std::min<std::common_type_t<T, U>>(x, y);
}
template <class T, class U, class... None>
constexpr std::common_type_t<T, U> max(const T& x, const U& y, None... /*none*/) {
  return std::max<std::common_type_t<T, U>>(x, y);
}

template <class T>
constexpr T convert_from_bytes(const uint8_t* bytes) {
  std::array<uint8_t, sizeof(T)> copy{};
  std::copy_n(bytes, sizeof(T), copy.begin());
  return std::bit_cast<T>(copy);
}

}  // namespace simulated_cann

// NOLINTBEGIN(misc-unused-using-decls)
using std::abs;
using std::sqrt;

namespace AscendC {
inline namespace simulated {

namespace Std {
using std::add_cv, std::add_cv_t, std::add_volatile, std::add_volatile_t, std::add_const,
    std::add_const_t, std::add_lvalue_reference, std::add_lvalue_reference_t, std::add_pointer,
    std::add_pointer_t, std::add_rvalue_reference, std::add_rvalue_reference_t, std::bool_constant,
    std::conditional, std::conditional_t, std::declval, std::enable_if, std::enable_if_t,
    std::false_type, std::forward, std::get, std::index_sequence, std::integer_sequence,
    std::integral_constant, std::is_array, std::is_array_v, std::is_base_of, std::is_base_of_v,
    std::is_const, std::is_const_v, std::is_convertible, std::is_convertible_v, std::is_integral,
    std::is_integral_v, std::is_pointer, std::is_pointer_v, std::is_reference, std::is_reference_v,
    std::is_same, std::is_same_v, std::is_void, std::is_void_v, std::make_index_sequence,
    std::make_tuple, std::max, std::min, std::move, std::remove_const, std::remove_const_t,
    std::remove_cv, std::remove_cv_t, std::remove_cvref, std::remove_cvref_t, std::remove_pointer,
    std::remove_pointer_t, std::remove_reference, std::remove_reference_t, std::remove_volatile,
    std::remove_volatile_t, std::true_type, std::tuple, std::tuple_element, std::tuple_size,
    std::tuple_size_v;
template <class T>
inline constexpr bool is_floating_point_v =
    std::is_floating_point_v<T> || std::is_same_v<std::remove_cv_t<T>, half> ||
    std::is_same_v<std::remove_cv_t<T>, bfloat16_t>;
template <class T>
using is_floating_point = bool_constant<is_floating_point_v<T>>;
}  // namespace Std
// NOLINTEND(misc-unused-using-decls)

template <class T, class U>
struct IsSameType : std::is_same<T, U> {};
template <bool Condition, class T, class U>
struct Conditional : std::conditional<Condition, T, U> {};
template <class T, class... Choices>
constexpr bool SupportType() {
  return (std::is_same_v<T, Choices> || ...);
}

/// In the order of sim::Rounding.
enum class RoundMode : uint8_t {
  CAST_NONE,
  CAST_RINT,
  CAST_FLOOR,
  CAST_CEIL,
  CAST_ROUND,
  CAST_TRUNC,
  CAST_ODD
};

template <class From, class To, RoundMode Mode>
To ScalarCast(From value) {
  To result{};
  sim::encode(sim::type_of<To>(), static_cast<double>(value), static_cast<sim::Rounding>(Mode),
              &result);
  return result;
}
template <class From, class To, RoundMode Mode>
To Cast(From value) {
  return ScalarCast<From, To, Mode>(value);
}
constexpr float ToFloat(bfloat16_t value) { return value; }
constexpr bfloat16_t ToBfloat16(float value) { return value; }

template <int Bit>
constexpr int64_t ScalarGetCountOfValue(uint64_t value) {
  return std::popcount(Bit == 1 ? value : ~value);
}
/// Returns the place of the lowest such bit, or -1.
template <int Bit>
constexpr int64_t ScalarGetSFFValue(uint64_t value) {
  const int place = std::countr_zero(Bit == 1 ? value : ~value);
  return place == 64 ? -1 : place;
}
constexpr int64_t ScalarCountLeadingZero(uint64_t value) { return std::countl_zero(value); }

template <class T, class U>
constexpr auto DivCeil(T value, U divisor) {
  return (value + divisor - 1) / divisor;
}
constexpr uint32_t Ceil(uint32_t value, uint32_t divisor) { return DivCeil(value, divisor); }
constexpr int32_t CeilDivision(int32_t value, int32_t divisor) {
  return divisor == 0 ? 0 : DivCeil(value, divisor);
}
constexpr uint32_t AlignUp(uint32_t value, uint32_t multiple) {
  return DivCeil(value, multiple) * multiple;
}

}  // namespace simulated
}  // namespace AscendC
