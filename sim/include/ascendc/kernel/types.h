// The element types that the vendor's compiler provides.
#pragma once

#include <bit>
#include <cstdint>
#include <type_traits>

#include "wavetile/sim/operands.h"

namespace wavetile::sim {

/// A float of 16 bits. Unlike `encode` and `decode`, its conversions are constexpr.
template <int FractionBits>
struct NarrowFloat {
  NarrowFloat() = default;
  template <class Number, class = std::enable_if_t<std::is_arithmetic_v<Number>>>
  constexpr NarrowFloat(Number value) : bits(nearest(static_cast<double>(value))) {}
  template <int OtherBits>
  constexpr explicit NarrowFloat(NarrowFloat<OtherBits> other) : bits(nearest(other)) {}

#ifndef __clang__
  NarrowFloat(const NarrowFloat&) = default;
  NarrowFloat& operator=(const NarrowFloat&) = default;
  ~NarrowFloat() = default;
  /// GCC would store a call's result in place, where the command cannot see it. As a template, this
  /// leaves the type trivial. Clang needs no such help, and would refuse to bit-cast a pair.
  template <class = void>
  constexpr NarrowFloat& operator=(NarrowFloat&& other) {
    bits = other.bits;
    return *this;
  }
#endif

  constexpr operator float() const {
    const unsigned exponent = (bits & infinity) >> FractionBits;
    const unsigned fraction = bits % leading_one;
    float magnitude = fraction == 0 ? __builtin_inff() : __builtin_nanf("");
    if ((bits & infinity) != infinity) {
      magnitude =
          static_cast<float>((exponent > 0 ? leading_one + fraction : 2 * fraction) *
                             power_of_two(static_cast<int>(exponent) - bias - FractionBits));
    }
    return (bits & sign) != 0 ? -magnitude : magnitude;
  }
  constexpr NarrowFloat& operator+=(NarrowFloat other) { return *this = *this + other; }
  constexpr NarrowFloat& operator-=(NarrowFloat other) { return *this = *this - other; }
  constexpr NarrowFloat& operator*=(NarrowFloat other) { return *this = *this * other; }
  constexpr NarrowFloat& operator/=(NarrowFloat other) { return *this = *this / other; }

  std::uint16_t bits;

 private:
  static constexpr unsigned sign = 0x8000;
  static constexpr unsigned leading_one = 1U << FractionBits;
  static constexpr unsigned infinity = sign - leading_one;
  static constexpr int bias = static_cast<int>(infinity >> FractionBits) / 2;

  static constexpr double power_of_two(int exponent) {
    return std::bit_cast<double>(static_cast<std::uint64_t>(exponent + 1023) << 52U);
  }

  static constexpr std::uint16_t nearest(double value) {
    const auto wide = std::bit_cast<std::uint64_t>(value);
    const auto sign_of_value = static_cast<unsigned>(wide >> 48U) & sign;
    const int exponent = static_cast<int>(wide >> 52U & 0x7FFU) - 1023;
    if (exponent > bias) {
      const bool is_nan = exponent == 1024 && wide << 12U != 0;
      return static_cast<std::uint16_t>(sign_of_value | infinity | (is_nan ? leading_one / 2 : 0));
    }
    // A normal number's implicit leading one is part of `whole`, and carries into the exponent.
    const int binade = exponent > -bias ? exponent + bias - 1 : 0;
    const double steps =
        (sign_of_value != 0 ? -value : value) * power_of_two(FractionBits + bias - 1 - binade);
    const auto whole = static_cast<unsigned>(steps + 0x1p52 - 0x1p52);
    return static_cast<std::uint16_t>(sign_of_value |
                                      (static_cast<unsigned>(binade) * leading_one + whole));
  }
};

}  // namespace wavetile::sim

// A real CANN may be in the same program, so no symbol here has the vendor's linkage name.
inline namespace simulated_cann {

using half = wavetile::sim::NarrowFloat<10>;
using bfloat16_t = wavetile::sim::NarrowFloat<7>;
using float16_t = half;
using float32_t = float;

}  // namespace simulated_cann

namespace AscendC {
inline namespace simulated {

/// Two of these share each byte of a tensor.
struct int4b_t {
  int8_t bits;
};

template <class T>
struct SizeOfBits {
  static constexpr uint32_t value = std::is_same_v<T, int4b_t> ? 4 : 8 * sizeof(T);
};

}  // namespace simulated
}  // namespace AscendC

namespace wavetile::sim {

/// A type that the vector unit cannot compute in, such as bool, is moved as an unsigned integer.
template <class Element>
constexpr Type type_of() {
  using T = std::remove_cv_t<Element>;
  constexpr bool is_signed = std::is_integral_v<T> && std::is_signed_v<T>;
  if (std::is_same_v<T, float>) return Type::float32;
  if (std::is_same_v<T, half>) return Type::half;
  if (std::is_same_v<T, bfloat16_t>) return Type::bfloat16;
  if (std::is_same_v<T, AscendC::int4b_t>) return Type::int4;
  static_assert(sizeof(T) <= 8 && std::has_single_bit(sizeof(T)),
                "not an element type of Atlas A2");
  constexpr Type integers[][2] = {{Type::uint8, Type::int8},
                                  {Type::uint16, Type::int16},
                                  {Type::uint32, Type::int32},
                                  {Type::uint64, Type::int64}};
  return integers[std::countr_zero(sizeof(T))][is_signed ? 1 : 0];
}

}  // namespace wavetile::sim
