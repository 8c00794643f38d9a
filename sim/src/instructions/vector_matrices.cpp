// The library's sums and extremes along the rows or the columns of a matrix.
#include "instructions/reduced.h"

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
    require_sizes(matrix, at);
    require_rows_of_floats(matrix, at);
    return static_cast<std::uint64_t>((matrix.rows - 1) * matrix.pitch + matrix.columns) *
           size_of(matrix.tensor.type);
  }

  const Matrix& matrix_;
  Storage bytes_;
};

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

}  // namespace wavetile::sim
