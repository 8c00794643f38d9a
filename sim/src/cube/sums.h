// Sums as L0C holds them: in strips of 16 columns, with four bytes for each.
#pragma once

#include <span>

#include "machine/memory.h"
#include "machine/numbers.h"

namespace wavetile::sim {

inline constexpr std::uint64_t sum_bytes = 4;
inline constexpr std::uint64_t row_of_sums_bytes = fractal_side * sum_bytes;

/// The sums of `m` rows by `n` columns, with both rounded up to whole fractals.
class StoredSums {
 public:
  static std::uint64_t bytes_for(std::int64_t m, std::int64_t n) {
    return static_cast<std::uint64_t>(round_up(m, fractal_side) * round_up(n, fractal_side)) *
           sum_bytes;
  }

  StoredSums(const Bytes& start, Type type, std::int64_t m)
      : start_(start), type_(type), strip_rows_(round_up(m, fractal_side)) {}

  Bytes at(std::int64_t row, std::int64_t column) const {
    const std::int64_t index =
        (column / fractal_side * strip_rows_ + row) * fractal_side + column % fractal_side;
    return start_ + static_cast<std::uint64_t>(index) * sum_bytes;
  }

  // These two take row-major values, with `n` in a row.
  void load(std::span<double> values, std::int64_t n) const {
    for_each_piece(values, n, [&](const Bytes& stored, std::span<double> piece) {
      decode(type_, stored.values, piece);
    });
  }
  void store(std::span<double> values, std::int64_t n) const {
    for_each_piece(values, n, [&](const Bytes& stored, std::span<double> piece) {
      encode(type_, piece, Rounding::nearest_even, stored.values);
    });
  }
  /// Marks those rows and columns as written.
  void mark(std::int64_t m, std::int64_t n) const {
    for (std::int64_t row = 0; row < m; ++row) {
      for (std::int64_t column = 0; column < n; column += fractal_side)
        at(row, column)
            .mark(static_cast<std::uint64_t>(std::min(fractal_side, n - column)) * sum_bytes, true);
    }
  }

 private:
  template <class Visit>
  void for_each_piece(std::span<double> values, std::int64_t n, const Visit& visit) const {
    for (std::int64_t row = 0; row * n < std::ssize(values); ++row) {
      for (std::int64_t column = 0; column < n; column += fractal_side) {
        visit(at(row, column),
              values.subspan(static_cast<std::size_t>(row * n + column),
                             static_cast<std::size_t>(std::min(fractal_side, n - column))));
      }
    }
  }

  Bytes start_;
  Type type_;
  std::int64_t strip_rows_;
};

}  // namespace wavetile::sim
