// The library's routines for the rows or the columns of a matrix.
#include "formulas.h"
#include "reduced.h"

namespace wavetile::sim {
namespace {

/// The elements of a matrix, which it checks and reads.
class Elements {
 public:
  Elements(const Matrix& matrix, const costs::Vector& cost, const Instruction& at)
      : pass(bytes_of(matrix, at), cost, at),
        matrix_(matrix),
        bytes_(pass.read(matrix.tensor, 0, bytes_of(matrix, at))) {}

  std::uint64_t offset(std::int64_t row, std::int64_t column) const {
    return static_cast<std::uint64_t>(row * matrix_.pitch + column) * size_of(matrix_.tensor.type);
  }
  /// The `place`th of a row, or else of a column.
  Reduced along(bool is_row, std::int64_t line, std::int64_t place) {
    return element_at(bytes_.at(is_row ? offset(line, place) : offset(place, line)),
                      matrix_.tensor.type);
  }

  Pass pass;

 private:
  static std::uint64_t bytes_of(const Matrix& matrix, const Instruction& at) {
    require_type(matrix.tensor.type, {Type::float32, Type::half}, at);
    require(matrix.rows > 0 && 0 < matrix.columns && matrix.columns <= matrix.pitch,
            "out of range: a size is 0, or the rows overlap", at);
    const std::uint64_t size = size_of(matrix.tensor.type);
    require(static_cast<std::uint64_t>(matrix.pitch) * size % unit_bytes == 0,
            "misaligned: each row must start on a multiple of 32 bytes", at);
    return static_cast<std::uint64_t>((matrix.rows - 1) * matrix.pitch + matrix.columns) * size;
  }

  const Matrix& matrix_;
  Storage bytes_;
};

/// Fills the block that a row has to itself.
void put_block(Pass& pass, const Local& blocks, std::int64_t row, const Reduced& value) {
  const Bytes block = pass.write(blocks, static_cast<std::uint64_t>(row) * unit_bytes, unit_bytes);
  for (std::uint64_t byte = 0; byte < unit_bytes; byte += size_of(blocks.type))
    put(value, blocks.type, block + byte);
}

Reduced get_block(Pass& pass, const Local& blocks, std::int64_t row) {
  return element_at(
      pass.read(blocks, static_cast<std::uint64_t>(row) * unit_bytes, size_of(blocks.type)).at(0),
      blocks.type);
}

/// Of `element(column)` over a row.
template <class Element>
Reduced reduce_row(Reduction reduction, const Matrix& matrix, const Element& element) {
  Reduced total = identity_of(reduction);
  for (std::int64_t column = 0; column < matrix.columns; ++column)
    total = combine(reduction, Type::float32, total, element(column));
  return total;
}

/// The routine works on a row's padding too, which so gets no values that one could rely on.
template <class Element>
void write_row(Elements& elements, const Local& destination, const Matrix& matrix, std::int64_t row,
               const Element& element) {
  const std::uint64_t bytes = elements.offset(1, 0);
  const Bytes results = elements.pass.write(destination, elements.offset(row, 0), bytes);
  results.mark(bytes, false);
  for (std::int64_t column = 0; column < matrix.columns; ++column)
    put(element(column), destination.type, results + elements.offset(0, column));
}

costs::Vector with_reductions(const Cost& cost, int count, Type type) {
  const costs::Vector rest = cost.of(type);
  return {rest.start + count * costs::reduce.start,
          rest.per_repeat + count * costs::reduce.per_repeat};
}

}  // namespace

void reduce_matrix(Reduction reduction, const Local& destination, const Matrix& source,
                   bool by_rows, double scale, const Instruction& at) {
  Elements elements(source, by_rows ? costs::reduce : costs::simple, at);
  const std::int64_t lines = by_rows ? source.rows : source.columns;
  const std::uint64_t size = size_of(destination.type);
  const Bytes results =
      elements.pass.write(destination, 0, static_cast<std::uint64_t>(lines) * size);
  for (std::int64_t line = 0; line < lines; ++line) {
    Reduced total = identity_of(reduction);
    for (std::int64_t place = 0; place < (by_rows ? source.columns : source.rows); ++place)
      total = combine(reduction, Type::float32, total, elements.along(by_rows, line, place));
    total.value *= scale;
    put(total, destination.type, results + static_cast<std::uint64_t>(line) * size);
  }
}

void sum_cumulatively(const Local& destination, const Matrix& source, bool along_rows,
                      const Instruction& at) {
  Elements elements(source, along_rows ? costs::reduce : costs::simple, at);
  const Bytes results =
      elements.pass.write(destination, 0, elements.offset(source.rows - 1, source.columns));
  for (std::int64_t line = 0; line < (along_rows ? source.rows : source.columns); ++line) {
    Reduced total{0};
    for (std::int64_t place = 0; place < (along_rows ? source.columns : source.rows); ++place) {
      total =
          combine(Reduction::sum, Type::float32, total, elements.along(along_rows, line, place));
      put(total, destination.type,
          results + (along_rows ? elements.offset(line, place) : elements.offset(place, line)));
    }
  }
}

void softmax(const Local& destination, const Matrix& source, const RowStatistics* statistics,
             const Instruction& at) {
  const bool are_given = statistics != nullptr && statistics->are_given;
  Elements elements(source, with_reductions({1, 2, false}, are_given ? 0 : 2, source.tensor.type),
                    at);
  for (std::int64_t row = 0; row < source.rows; ++row) {
    const auto x = [&](std::int64_t column) { return elements.along(true, row, column); };
    const Reduced most = are_given ? get_block(elements.pass, statistics->maxima, row)
                                   : reduce_row(Reduction::max, source, x);
    const auto weight = [&](std::int64_t column) {
      return Reduced{std::exp(x(column).value - most.value), 0,
                     most.is_written && x(column).is_written};
    };
    const Reduced sum = are_given ? get_block(elements.pass, statistics->sums, row)
                                  : reduce_row(Reduction::sum, source, weight);
    write_row(elements, destination, source, row, [&](std::int64_t column) {
      return Reduced{weight(column).value / sum.value, 0,
                     sum.is_written && weight(column).is_written};
    });
    if (statistics == nullptr || are_given) continue;
    put_block(elements.pass, statistics->maxima, row, most);
    put_block(elements.pass, statistics->sums, row, sum);
  }
}

void softmax_gradient(const Local& destination, const Local& gradient, const Matrix& source,
                      bool only_sums, const Instruction& at) {
  Elements elements(source, with_reductions({only_sums ? 1 : 3, 0, false}, 1, source.tensor.type),
                    at);
  Storage upstream =
      elements.pass.read(gradient, 0, elements.offset(source.rows - 1, source.columns));
  for (std::int64_t row = 0; row < source.rows; ++row) {
    const auto times_source = [&](std::int64_t column, const Reduced& less) {
      const Reduced dy = element_at(upstream.at(elements.offset(row, column)), gradient.type);
      const Reduced y = elements.along(true, row, column);
      return Reduced{(dy.value - less.value) * y.value, 0,
                     dy.is_written && y.is_written && less.is_written};
    };
    const Reduced sum = reduce_row(Reduction::sum, source,
                                   [&](std::int64_t column) { return times_source(column, {0}); });
    if (only_sums) {
      put_block(elements.pass, destination, row, sum);
    } else {
      write_row(elements, destination, source, row,
                [&](std::int64_t column) { return times_source(column, sum); });
    }
  }
}

}  // namespace wavetile::sim
