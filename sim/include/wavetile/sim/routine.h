// A routine of the vendor's library, as a formula over whole matrices.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "wavetile/sim/vector_instructions.h"

namespace wavetile::sim {

class Pass;

/// A matrix of exact values. As in NumPy, an axis of size 1 stretches to fit the other operand.
class Array {
 public:
  /// What is worked out from an unwritten one is unwritten too.
  struct Element {
    double value = 0;
    bool is_written = true;
  };
  using Formula = std::function<Element(std::int64_t row, std::int64_t column)>;

  Array(double constant) : elements_{{constant}} {}
  Array(std::int64_t rows, std::int64_t columns, const Formula& formula);

  std::int64_t rows() const { return rows_; }
  std::int64_t columns() const { return columns_; }
  Element operator()(std::int64_t row, std::int64_t column) const {
    return elements_[static_cast<std::size_t>(row % rows_ * columns_ + column % columns_)];
  }

  Array transposed() const;
  /// Rounded to nearest even, as the routine's own steps would.
  Array rounded(Type type) const;
  // These have a result for each row.
  Array sums() const;
  Array means() const;
  Array maxima() const;
  /// Each row's columns, from the largest element down. Of equals, the first comes first.
  Array ranking() const;

  friend Array operator+(const Array& x, const Array& y);
  friend Array operator-(const Array& x, const Array& y);
  friend Array operator*(const Array& x, const Array& y);
  friend Array operator/(const Array& x, const Array& y);
  Array larger(const Array& other) const;
  Array exp() const;
  Array log10() const;
  Array inverse_sqrt() const;
  /// `x` where this is not 0, and elsewhere `y`.
  Array choose(const Array& x, const Array& y) const;

 private:
  std::int64_t rows_ = 1;
  std::int64_t columns_ = 1;
  std::vector<Element> elements_;
};

/// One call. It checks its operands, and is timed as so many passes over its main one.
class Routine {
 public:
  /// Estimates, from the steps that the manual lists.
  struct Passes {
    int quick;
    int slow = 0;
    int reducing = 0;
  };

  Routine(const Matrix& main, const Passes& passes, const Instruction& at);
  ~Routine();
  Routine(const Routine&) = delete;
  Routine& operator=(const Routine&) = delete;

  /// The main operand, which must be of half or float, in rows of whole 32-byte blocks.
  Array floats();
  /// Another tensor, which lies as that does.
  Array like_main(const Local& tensor);
  Array read(const Matrix& matrix);
  Array row(const Local& tensor, std::int64_t count) { return read({tensor, 1, count, count}); }
  /// A value for each row of the main operand: one after another, or each filling a block.
  Array column(const Local& tensor) { return read({tensor, main_.rows, 1, 1}); }
  Array blocks(const Local& tensor);

  /// Rows are `pitch` elements apart, and what lies between them becomes unwritten.
  void write(const Local& tensor, const Array& values, std::int64_t pitch);
  void write(const Local& tensor, const Array& values) { write(tensor, values, values.columns()); }
  void write_like_main(const Local& tensor, const Array& values) {
    write(tensor, values, main_.pitch);
  }
  void write_blocks(const Local& tensor, const Array& column);

 private:
  Matrix main_;
  Instruction at_;
  std::unique_ptr<Pass> pass_;
};

}  // namespace wavetile::sim
