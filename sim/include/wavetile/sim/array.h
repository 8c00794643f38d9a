// The arithmetic that the library's routines, such as LayerNorm, are written in.
#pragma once

#include <functional>
#include <vector>

#include "wavetile/sim/operands.h"

namespace wavetile::sim {

/// A matrix of doubles. As in NumPy, an axis of size 1 is broadcast to fit the other operand.
/// Operands whose sizes differ in any other way throw Fault.
class Array {
 public:
  /// Whatever is computed from an unwritten element is unwritten too.
  struct Element {
    double value = 0;
    bool is_written = true;
  };
  using Formula = std::function<Element(std::int64_t row, std::int64_t column)>;

  Array(double constant) : elements_{{constant}} {}
  /// Calls `formula` once for each element, in row-major order.
  Array(std::int64_t rows, std::int64_t columns, const Formula& formula);

  std::int64_t rows() const { return rows_; }
  std::int64_t columns() const { return columns_; }
  Element operator()(std::int64_t row, std::int64_t column) const {
    const std::int64_t index = (rows_ == 1 ? 0 : row) * columns_ + (columns_ == 1 ? 0 : column);
    return elements_.at(static_cast<std::size_t>(index));
  }

  Array transposed() const;
  /// Rounds each element to nearest even, as a step of the real routine would.
  Array rounded(Type type) const;
  // These have a result for each row.
  Array sums() const;
  Array means() const;
  Array maxima() const;
  /// Each row's column numbers, from its largest element down. This is a stable argsort.
  Array ranking() const;

  friend Array operator+(const Array& x, const Array& y);
  friend Array operator-(const Array& x, const Array& y);
  friend Array operator*(const Array& x, const Array& y);
  friend Array operator/(const Array& x, const Array& y);
  Array larger(const Array& other) const;
  Array exp() const;
  Array log10() const;
  Array inverse_sqrt() const;
  /// Returns `x` where this is not 0, and elsewhere `y`.
  Array choose(const Array& x, const Array& y) const;

 private:
  std::int64_t rows_ = 1;
  std::int64_t columns_ = 1;
  std::vector<Element> elements_;
};

}  // namespace wavetile::sim
