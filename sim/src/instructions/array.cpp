// The arithmetic that the library's routines are written in.
#include "wavetile/sim/array.h"

#include "machine/numbers.h"
#include "machine/text.h"
#include "wavetile/sim/simulator.h"

namespace wavetile::sim {
namespace {

/// Returns the size that these sizes of one axis broadcast to.
std::int64_t broadcast(std::initializer_list<std::int64_t> sizes) {
  const std::int64_t common = std::max(sizes);
  for (const std::int64_t size : sizes) {
    if (size != 1 && size != common)
      throw Fault(text("a routine combines arrays of the sizes ", size, " and ", common));
  }
  return common;
}

template <class Function>
Array combined(const Array& x, const Array& y, const Function& function) {
  return {broadcast({x.rows(), y.rows()}), broadcast({x.columns(), y.columns()}),
          [&](std::int64_t row, std::int64_t column) {
            const Array::Element left = x(row, column);
            const Array::Element right = y(row, column);
            return Array::Element{function(left.value, right.value),
                                  left.is_written && right.is_written};
          }};
}

template <class Function>
Array mapped(const Array& x, const Function& function) {
  return combined(x, x, [&](double value, double /*again*/) { return function(value); });
}

template <class Function>
Array folded(const Array& x, const Function& function) {
  return {x.rows(), 1, [&](std::int64_t row, std::int64_t /*column*/) {
            Array::Element total = x(row, 0);
            for (std::int64_t column = 1; column < x.columns(); ++column) {
              total = {function(total.value, x(row, column).value),
                       total.is_written && x(row, column).is_written};
            }
            return total;
          }};
}

}  // namespace

Array::Array(std::int64_t rows, std::int64_t columns, const Formula& formula)
    : rows_(rows), columns_(columns) {
  elements_.reserve(static_cast<std::size_t>(rows * columns));
  for (std::int64_t row = 0; row < rows; ++row) {
    for (std::int64_t column = 0; column < columns; ++column)
      elements_.push_back(formula(row, column));
  }
}

Array Array::transposed() const {
  return {columns_, rows_, [&](std::int64_t i, std::int64_t j) { return (*this)(j, i); }};
}

Array Array::rounded(Type type) const {
  return mapped(*this, [&](double x) { return round_to(type, x); });
}

Array Array::sums() const { return folded(*this, std::plus()); }
Array Array::means() const { return sums() / static_cast<double>(columns_); }
Array Array::maxima() const { return folded(*this, sim::larger<double>); }

Array Array::ranking() const {
  Array ranks = *this;
  const Array totals = sums();
  for (std::int64_t row = 0; row < rows_; ++row) {
    const std::span order(ranks.elements_.begin() + row * columns_,
                          static_cast<std::size_t>(columns_));
    for (std::size_t column = 0; column < order.size(); ++column)
      order[column] = {static_cast<double>(column), totals(row, 0).is_written};
    std::ranges::stable_sort(order, std::greater(), [&](const Element& column) {
      const double value = (*this)(row, static_cast<std::int64_t>(column.value)).value;
      return std::isnan(value) ? HUGE_VAL : value;
    });
  }
  return ranks;
}

Array operator+(const Array& x, const Array& y) { return combined(x, y, std::plus()); }
Array operator-(const Array& x, const Array& y) { return combined(x, y, std::minus()); }
Array operator*(const Array& x, const Array& y) { return combined(x, y, std::multiplies()); }
Array operator/(const Array& x, const Array& y) { return combined(x, y, std::divides()); }
Array Array::larger(const Array& other) const {
  return combined(*this, other, sim::larger<double>);
}
Array Array::exp() const {
  return mapped(*this, [](double x) { return std::exp(x); });
}
Array Array::log10() const {
  return mapped(*this, [](double x) { return std::log10(x); });
}
Array Array::inverse_sqrt() const {
  return mapped(*this, [](double x) { return 1 / std::sqrt(x); });
}

Array Array::choose(const Array& x, const Array& y) const {
  return {broadcast({rows_, x.rows_, y.rows_}), broadcast({columns_, x.columns_, y.columns_}),
          [&](std::int64_t row, std::int64_t column) {
            const Element condition = (*this)(row, column);
            const Element chosen = (condition.value != 0 ? x : y)(row, column);
            return Element{chosen.value, chosen.is_written && condition.is_written};
          }};
}

}  // namespace wavetile::sim
