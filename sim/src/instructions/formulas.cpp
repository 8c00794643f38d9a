#include "instructions/formulas.h"

#include <cmath>

namespace wavetile::sim {
namespace {

// The table's words for types.
constexpr Types half{Type::half};
constexpr Types int16{Type::int16};
constexpr Types int32{Type::int32};
constexpr Types floats = float_types;
constexpr Types numbers = floats | int16 | int32;
constexpr Types bits16{Type::int16, Type::uint16};
constexpr Types words = bits16 | Types{Type::int32, Type::uint32};

// For costs.
constexpr Cost simple() { return {1, 0, false}; }
constexpr Cost slow() { return {0, 1, true}; }
constexpr Cost estimate() { return {1, 0, false}; }
constexpr Cost routine(int simple_steps, int slow_steps) {
  return {simple_steps, slow_steps, slow_steps > 0};
}

// For formulas. A NaN on either side is the result.
template <class T>
T larger(T x, std::type_identity_t<T> y) {
  return std::isnan(y) ? y : std::max(x, y);
}
template <class T>
T smaller(T x, std::type_identity_t<T> y) {
  return std::isnan(y) ? y : std::min(x, y);
}

/// The manual says only that these miss an error of 1e-3 even in half. Nine bits do too.
double rough(double value) {
  constexpr int bits = 9;
  int exponent = 0;
  const double fraction = std::frexp(value, &exponent);
  return std::ldexp(std::nearbyint(std::ldexp(fraction, bits)), exponent - bits);
}

double logistic(double x) { return 1 / (1 + std::exp(-x)); }

double tanh_gelu(double x) {
  constexpr double root_of_eight_over_pi = 1.5957691216057308;
  return x * logistic(root_of_eight_over_pi * (x + 0.044715 * x * x * x));
}

/// With erf as the parabola that the manual gives.
double parabola_gelu(double x) {
  constexpr double reach = 1.769;
  const double lack = reach - std::min(0.7071 * std::abs(x), reach);
  return x * (0.5 + std::copysign(0.5 - 0.1444 * lack * lack, x));
}

double power(double base, double exponent) { return std::pow(base, exponent); }

std::int64_t power(std::int64_t base, std::int64_t exponent) {
  if (exponent < 0 && std::abs(base) != 1) return 0;
  std::uint32_t product = 1;
  auto square = static_cast<std::uint32_t>(base);
  for (exponent = std::abs(exponent); exponent > 0; exponent /= 2, square *= square) {
    if (exponent % 2 != 0) product *= square;
  }
  return product;
}

/// A formula is compiled only for the kinds of number that its row has.
template <unsigned TypeBits, class Formula>
constexpr Row make_row(Form form, Types types, Cost cost, Formula /*formula*/) {
  Row row{form, types, cost, nullptr, nullptr};
  if constexpr ((TypeBits & floats.bits) != 0) {
    row.on_floats = [](std::span<double> x, std::span<const double> y, std::span<const double> z) {
      for (std::size_t i = 0; i < x.size(); ++i) x[i] = Formula()(x[i], y[i], z[i]);
    };
  }
  if constexpr ((TypeBits & ~floats.bits) != 0) {
    row.on_integers = [](std::int64_t x, std::int64_t y) {
      return Formula()(x, y, std::int64_t{});
    };
  }
  return row;
}

#define WAVETILE_SIM_ROW(Name, form, types, cost, formula) \
  make_row<(types).bits>(                                  \
      Form::form, types, cost,                             \
      []<class T>(T x, [[maybe_unused]] T y, [[maybe_unused]] T z) -> T { return formula; }),
constexpr Row rows[] = {WAVETILE_SIM_BASIC_TABLE(WAVETILE_SIM_ROW)
                            WAVETILE_SIM_MATHS_TABLE(WAVETILE_SIM_ROW)};

}  // namespace

costs::Vector Cost::of(Type type) const {
  const costs::Vector& slow_step =
      type == Type::half ? costs::transcendental_half : costs::transcendental_float;
  return {simple_steps * costs::simple.start + slow_steps * slow_step.start,
          simple_steps * costs::simple.per_repeat + slow_steps * slow_step.per_repeat};
}

const Row& row_of(Operation operation) { return rows[static_cast<std::size_t>(operation)]; }

}  // namespace wavetile::sim
