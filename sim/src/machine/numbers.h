// The device's element types. Values travel as doubles, which hold each of them exactly, and are
// wide enough that rounding one sum, product, quotient or root again gives the correctly rounded
// result.
#pragma once

#include <cstddef>
#include <span>

#include "wavetile/sim/instructions.h"

namespace wavetile::sim {

constexpr std::int64_t ceil_div(std::int64_t value, std::int64_t divisor) {
  return (value + divisor - 1) / divisor;
}

constexpr std::int64_t round_up(std::int64_t value, std::int64_t multiple) {
  return ceil_div(value, multiple) * multiple;
}

void decode(Type type, const std::uint8_t* elements, std::span<double> values);
void encode(Type type, std::span<const double> values, Rounding rounding, std::uint8_t* elements);

double round_to_whole(double value, Rounding rounding);

/// The gap between a float type's values at `value`.
double spacing(Type type, double value);

}  // namespace wavetile::sim
