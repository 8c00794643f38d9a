#include "machine/formulas.h"

#include <cmath>

namespace wavetile::sim {
namespace {

// The table's words for types.
constexpr TypeSet half{Type::half};
constexpr TypeSet int16{Type::int16};
constexpr TypeSet int32{Type::int32};
constexpr TypeSet floats = float_types;
constexpr TypeSet numbers = floats | int16 | int32;
constexpr TypeSet bits16{Type::int16, Type::uint16};
constexpr TypeSet words = bits16 | TypeSet{Type::int32, Type::uint32};

// The table's words for costs.
constexpr Cost simple() { return {1, 0, false}; }
constexpr Cost slow() { return {0, 1, true}; }
constexpr Cost estimate() { return {1, 0, false}; }
constexpr Cost routine(int simple_steps, int slow_steps) {
  return {simple_steps, slow_steps, slow_steps > 0};
}

// The functions that its formulas call, besides `larger` and `smaller`.

/// The manual says only that the error of Reciprocal and Rsqrt is above 1e-3, even in half.
/// Rounding to nine bits gives such an error.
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

/// GELU, with erf approximated by the parabola that the manual gives.
double parabola_gelu(double x) {
  constexpr double saturation = 1.769;
  const double distance = saturation - std::min(0.7071 * std::abs(x), saturation);
  return x * (0.5 + std::copysign(0.5 - 0.1444 * distance * distance, x));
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

/// Compiles a formula for floats, for integers or for both, as its row's types require.
template <unsigned TypeBits, class Formula>
constexpr TableRow make_row(Form form, TypeSet types, Cost cost, Formula /*formula*/) {
  TableRow row{form, types, cost, nullptr, nullptr};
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
constexpr TableRow rows[] = {WAVETILE_SIM_BASIC_TABLE(WAVETILE_SIM_ROW)
                                 WAVETILE_SIM_MATHS_TABLE(WAVETILE_SIM_ROW)};

}  // namespace

const TableRow& row_of(Operation operation) { return rows[static_cast<std::size_t>(operation)]; }

}  // namespace wavetile::sim
