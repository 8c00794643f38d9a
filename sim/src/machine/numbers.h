// The device's element types. The simulator computes in double, which holds each float type
// exactly. It is also wide enough that rounding a sum, product, quotient or root from double to one
// of those types gives the correctly rounded result.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "machine/sizes.h"
#include "wavetile/sim/operands.h"

namespace wavetile::sim {

constexpr std::int64_t ceil_div(std::int64_t value, std::int64_t divisor) {
  return (value + divisor - 1) / divisor;
}

constexpr std::int64_t round_up(std::int64_t value, std::int64_t multiple) {
  return ceil_div(value, multiple) * multiple;
}

template <class T>
bool is_among(T value, std::initializer_list<T> choices) {
  return std::ranges::find(choices, value) != choices.end();
}

struct TypeSet {
  constexpr TypeSet(std::initializer_list<Type> members) {
    for (const Type type : members) bits |= 1U << static_cast<unsigned>(type);
  }
  constexpr bool has(Type type) const { return (bits >> static_cast<unsigned>(type) & 1U) != 0; }
  constexpr TypeSet operator|(TypeSet other) const {
    other.bits |= bits;
    return other;
  }

  unsigned bits = 0;
};

/// The float types that the vector unit computes in.
inline constexpr TypeSet float_types{Type::float32, Type::half};

constexpr bool is_integer(Type factors) { return factors == Type::int8 || factors == Type::int4; }
/// What the cube adds the products of such factors up in.
constexpr Type type_of_sums(Type factors) {
  return is_integer(factors) ? Type::int32 : Type::float32;
}

constexpr std::int64_t bytes_of(Type type, std::int64_t elements) {
  return type == Type::int4 ? (elements + 1) / 2
                            : elements * static_cast<std::int64_t>(size_of(type));
}
constexpr std::int64_t elements_per_block(Type type) {
  return 2 * static_cast<std::int64_t>(data_block_bytes) / bytes_of(type, 2);
}

// As on the device, these two return NaN if either argument is NaN.
template <class T>
T larger(T x, std::type_identity_t<T> y) {
  return std::isnan(y) ? y : std::max(x, y);
}
template <class T>
T smaller(T x, std::type_identity_t<T> y) {
  return std::isnan(y) ? y : std::min(x, y);
}

void decode(Type type, const std::uint8_t* elements, std::span<double> values);
void encode(Type type, std::span<const double> values, Rounding rounding, std::uint8_t* elements);

double round_to_whole(double value, Rounding rounding);

/// Returns the value of `type` that is nearest to `value`.
inline double round_to(Type type, double value) {
  std::uint64_t element = 0;
  encode(type, value, Rounding::nearest_even, &element);
  return decode(type, &element);
}

/// Returns one unit in the last place (ulp) of a float type at `value`.
double spacing(Type type, double value);

}  // namespace wavetile::sim
