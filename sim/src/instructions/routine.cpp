#include "wavetile/sim/routine.h"

#include "instructions/formulas.h"
#include "instructions/reduced.h"

namespace wavetile::sim {
namespace {

template <class Function>
Array combined(const Array& x, const Array& y, const Function& function) {
  return {std::max(x.rows(), y.rows()), std::max(x.columns(), y.columns()),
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

double larger_or_nan(double x, double y) { return x > y || std::isnan(x) ? x : y; }

std::int64_t lanes_of_block(const Local& tensor) {
  return static_cast<std::int64_t>(unit_bytes / size_of(tensor.type));
}

std::uint64_t offset_of(const Matrix& matrix, std::int64_t row, std::int64_t column) {
  return static_cast<std::uint64_t>(row * matrix.pitch + column) * size_of(matrix.tensor.type);
}

}  // namespace

Array::Array(std::int64_t rows, std::int64_t columns, const Formula& formula)
    : rows_(rows), columns_(columns) {
  for (std::int64_t i = 0; i < rows * columns; ++i)
    elements_.push_back(formula(i / columns, i % columns));
}

Array Array::transposed() const {
  return {columns_, rows_, [&](std::int64_t i, std::int64_t j) { return (*this)(j, i); }};
}

Array Array::rounded(Type type) const {
  return mapped(*this, [&](double x) {
    std::uint64_t element = 0;
    encode(type, x, Rounding::nearest_even, &element);
    return decode(type, &element);
  });
}

Array Array::sums() const { return folded(*this, std::plus()); }
Array Array::means() const { return sums() / static_cast<double>(columns_); }
Array Array::maxima() const { return folded(*this, larger_or_nan); }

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
Array Array::larger(const Array& other) const { return combined(*this, other, larger_or_nan); }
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
  return {std::max({rows_, x.rows_, y.rows_}), std::max({columns_, x.columns_, y.columns_}),
          [&](std::int64_t row, std::int64_t column) {
            const Element condition = (*this)(row, column);
            const Element chosen = (condition.value != 0 ? x : y)(row, column);
            return Element{chosen.value, chosen.is_written && condition.is_written};
          }};
}

Routine::Routine(const Matrix& main, const Passes& passes, const Instruction& at)
    : main_(main), at_(at) {
  require_sizes(main, at);
  const costs::Vector rest = Cost{passes.quick, passes.slow, false}.of(main.tensor.type);
  pass_ = std::make_unique<Pass>(
      offset_of(main, main.rows - 1, main.columns),
      costs::Vector{rest.start + passes.reducing * costs::reduce.start,
                    rest.per_repeat + passes.reducing * costs::reduce.per_repeat},
      at);
}

Routine::~Routine() = default;

Array Routine::floats() {
  require_rows_of_floats(main_, at_);
  return read(main_);
}

Array Routine::like_main(const Local& tensor) {
  return read({tensor, main_.rows, main_.columns, main_.pitch});
}

Array Routine::read(const Matrix& matrix) {
  require_sizes(matrix, at_);
  Storage bytes = pass_->read(matrix.tensor, 0, offset_of(matrix, matrix.rows - 1, matrix.columns));
  return {matrix.rows, matrix.columns, [&](std::int64_t row, std::int64_t column) {
            const Reduced element =
                element_at(bytes.at(offset_of(matrix, row, column)), matrix.tensor.type);
            return Array::Element{element.value, element.is_written};
          }};
}

Array Routine::blocks(const Local& tensor) {
  return read({tensor, main_.rows, 1, lanes_of_block(tensor)});
}

void Routine::write(const Local& tensor, const Array& values, std::int64_t pitch) {
  const Matrix matrix{tensor, values.rows(), values.columns(), pitch};
  require_sizes(matrix, at_);
  const std::uint64_t bytes = offset_of(matrix, matrix.rows, 0);
  const Bytes results = pass_->write(tensor, 0, bytes);
  results.mark(bytes, false);
  for (std::int64_t row = 0; row < matrix.rows; ++row) {
    for (std::int64_t column = 0; column < matrix.columns; ++column) {
      const auto [value, is_written] = values(row, column);
      put({value, 0, is_written}, tensor.type, results + offset_of(matrix, row, column));
    }
  }
}

void Routine::write_blocks(const Local& tensor, const Array& column) {
  write(tensor, {column.rows(), lanes_of_block(tensor), column});
}

}  // namespace wavetile::sim
