// Sums, maxima and minima. A sum is a tree within a repeat, and runs on from one repeat to the
// next.
#include <bit>
#include <cmath>

#include "repeats.h"

namespace wavetile::sim {
namespace {

Reduced combine(Reduction reduction, Type type, const Reduced& left, const Reduced& right) {
  const bool is_better =
      reduction == Reduction::min ? right.value < left.value : right.value > left.value;
  Reduced result = is_better || std::isnan(right.value) ? right : left;
  if (reduction == Reduction::sum) {
    std::uint32_t rounded = 0;
    encode(type, left.value + right.value, Rounding::nearest_even, &rounded);
    result.value = decode(type, &rounded);
  }
  result.is_written = left.is_written && right.is_written;
  return result;
}

Reduced identity_of(Reduction reduction) {
  if (reduction == Reduction::sum) return {0};
  return {reduction == Reduction::min ? HUGE_VAL : -HUGE_VAL};
}

Reduced element_at(const Bytes& element, Type type, std::uint32_t lane = 0) {
  return {decode(type, element.values), lane, element.all_written(size_of(type))};
}

void put(const Reduced& result, Type type, const Bytes& element) {
  encode(type, result.value, Rounding::nearest_even, element.values);
  element.mark(size_of(type), result.is_written);
}

/// Of `width` lanes from `first` on, which is a power of two.
Reduced reduce_lanes(Reduction reduction, Register& elements, std::size_t first, std::size_t width,
                     const Repeats& repeat) {
  std::array<Reduced, max_lanes> level;
  for (std::uint32_t i = 0; i < width; ++i) {
    level[i] = repeat.is_on(first + i) ? element_at(elements.lane(first + i), elements.type, i)
                                       : identity_of(reduction);
  }
  while ((width /= 2) > 0) {
    for (std::size_t i = 0; i < width; ++i)
      level[i] = combine(reduction, elements.type, level[2 * i], level[2 * i + 1]);
  }
  return level[0];
}

/// It also keeps the core's result over all the repeats.
Reduced reduce_repeat(Reduction reduction, const Strided& source, Repeats& repeat) {
  const Type type = source.tensor.type;
  Register elements(type);
  repeat.read(source, elements);
  repeat.forget_readings();  // The result comes only after the whole repeat.
  const Reduced part = reduce_lanes(reduction, elements, 0, std::bit_ceil(repeat.lanes()), repeat);
  Reduced placed = part;
  placed.lane += static_cast<std::uint32_t>(repeat.index() * repeat.lanes_per_repeat());
  Reduced& total = repeat.core.registers.reduced;
  total = combine(reduction, type, repeat.index() == 0 ? identity_of(reduction) : total, placed);
  return part;
}

void store(const Reduced& result, Report report, const Local& destination, std::uint64_t place,
           Repeats& repeat, const Instruction& at) {
  const std::size_t size = size_of(destination.type);
  const std::size_t lone_bytes = report == Report::value ? size : sizeof result.lane;
  const std::size_t bytes = report <= Report::index_and_value ? 2 * size : lone_bytes;
  if (destination.offset % bytes != 0)
    repeat.core.fault(at, "misaligned: dst must start on a multiple of ", bytes, " bytes");
  const Bytes to = repeat.write_bytes(destination, place * bytes, bytes);
  if (report != Report::index)
    put(result, destination.type, to + (report == Report::index_and_value ? size : 0));
  if (report != Report::value) {
    std::memcpy(to.values + (report == Report::value_and_index ? size : 0), &result.lane,
                report == Report::index ? bytes : size);
  }
  to.mark(bytes, result.is_written);
}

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

}  // namespace

void reduce_repeats(Reduction reduction, const Local& destination, std::int64_t result_stride,
                    Report report, const Strided& source, const Extent& extent,
                    const Instruction& at) {
  require_type(destination.type, {Type::float32, Type::half}, at);
  require(result_stride >= 0, "out of range: a stride is negative", at);
  for (Repeats repeat(extent, size_of(destination.type), costs::reduce, at); repeat.next();) {
    store(reduce_repeat(reduction, source, repeat), report, destination,
          repeat.index() * static_cast<std::uint64_t>(result_stride), repeat, at);
  }
}

void reduce_groups(Reduction reduction, bool by_blocks, const Local& destination,
                   std::int64_t result_stride, const Strided& source, const Extent& extent,
                   const Instruction& at) {
  require_type(destination.type, {Type::float32, Type::half}, at);
  require(result_stride >= 0, "out of range: a stride is negative", at);
  const std::size_t size = size_of(destination.type);
  require(destination.offset % (by_blocks ? blocks_per_repeat * size : unit_bytes) == 0,
          by_blocks ? "misaligned: dst must start on a multiple of 8 results"
                    : "misaligned: dst must start on a multiple of 32 bytes",
          at);
  const std::size_t width = by_blocks ? unit_bytes / size : 2;
  for (Repeats repeat(extent, size, costs::simple, at); repeat.next();) {
    Register elements(destination.type);
    repeat.read(source, elements);
    repeat.forget_readings();
    const std::uint64_t first = repeat.index() * static_cast<std::uint64_t>(result_stride) *
                                (repeat.lanes_per_repeat() / width);
    for (std::size_t group = 0; group * width < repeat.lanes(); ++group) {
      store(reduce_lanes(reduction, elements, group * width, width, repeat), Report::value,
            destination, first + group, repeat, at);
    }
  }
}

void reduce(Reduction reduction, const Local& destination, Report report, const Strided& source,
            const Local& scratch, const Extent& extent, const Instruction& at) {
  const Type type = destination.type;
  require_type(type, {Type::float32, Type::half}, at);
  require(extent.number > 0, "out of range: there is nothing to reduce", at);
  Repeats repeat(extent, size_of(type), costs::reduce, at);
  while (repeat.next()) reduce_repeat(reduction, source, repeat);

  repeat.core.require_unit_alignment(scratch, at);
  // The manual asks for room for an index beside each repeat's result, which a sum does not use.
  const bool is_sparing = reduction == Reduction::sum && !repeat.core.grid.settings.is_pedantic;
  const std::uint64_t scratch_bytes =
      is_sparing ? repeat.index() * size_of(type) : whole_units(2 * repeat.index() * size_of(type));
  repeat.write_bytes(scratch, 0, scratch_bytes).mark(scratch_bytes, false);
  store(repeat.core.registers.reduced, report, destination, 0, repeat, at);
}

double last_reduction(std::uint32_t* index, const Instruction& at) {
  order(Pipe::vector, Pipe::scalar);
  Core& core = Core::current();
  const Reduced& result = core.registers.reduced;
  if (!result.is_written)
    core.complain(Check::never_written, at, "the result depends on memory that was never written");
  if (index != nullptr) *index = result.lane;
  return result.value;
}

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
