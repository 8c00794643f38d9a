// The steps of a reduction.
#pragma once

#include <cmath>

#include "instructions/repeats.h"

namespace wavetile::sim {

inline Reduced combine(Reduction reduction, Type type, const Reduced& left, const Reduced& right) {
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

inline Reduced identity_of(Reduction reduction) {
  if (reduction == Reduction::sum) return {0};
  return {reduction == Reduction::min ? HUGE_VAL : -HUGE_VAL};
}

inline Reduced element_at(const Bytes& element, Type type, std::uint32_t lane = 0) {
  return {decode(type, element.values), lane, element.all_written(size_of(type))};
}

inline void require_sizes(const Matrix& matrix, const Instruction& at) {
  require(matrix.rows > 0 && 0 < matrix.columns && matrix.columns <= matrix.pitch,
          "out of range: a size is 0, or the rows overlap", at);
}

inline void require_rows_of_floats(const Matrix& matrix, const Instruction& at) {
  require_type(matrix.tensor.type, {Type::float32, Type::half}, at);
  require(static_cast<std::uint64_t>(matrix.pitch) * size_of(matrix.tensor.type) % unit_bytes == 0,
          "misaligned: each row must start on a multiple of 32 bytes", at);
}

inline void put(const Reduced& result, Type type, const Bytes& element) {
  encode(type, result.value, Rounding::nearest_even, element.values);
  element.mark(size_of(type), result.is_written);
}

}  // namespace wavetile::sim
