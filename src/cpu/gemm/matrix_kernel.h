// The kernels for a matrix unit, which multiplies bfloat16 a square at a time: Intel's AMX.
//
// `Unit` has eight registers of 16 rows of 64 bytes. A square of C is 16 by 16 floats. One of the
// left factor has 16 pairs of K in each row, and one of the right factor a pair of each column.
#pragma once

#include "cpu/gemm/tile_kernel.h"

namespace wavetile::cpu::WAVETILE_ISA {

inline constexpr Index square_side = 16;
inline constexpr Index square_depth = 2 * square_side;
inline constexpr Index square_row_bytes = square_side * sizeof(float);

// A tile's rows of A then stay in a 48 KB first-level cache while B streams past them, and an odd
// count spreads them over its sets. The unit sums a square's even and odd products apart, and adds
// both to the slice's sum. So for K = 4096 no term meets more than 17 + 16 + 8 roundings.
inline constexpr Index slice_squares = 17;
inline constexpr Index matrix_slice_depth = slice_squares * square_depth;
// Two squares by two fill the registers, and load one square for each product.
inline constexpr Index pass_side = 2 * square_side;
// Activations are quickest on four vectors at a time.
inline constexpr Index matrix_tile_columns = 2 * pass_side;

/// The form that its packers read.
struct NoDotProduct {};
using Pairs = Paired<NoDotProduct>;

/// Calls `visit.template operator()<i>()` for each i below `Count`, since instructions name their
/// registers.
template <int Count, class Visit>
WAVETILE_INLINE void for_each_register(const Visit& visit) {
  [&]<int... I>(std::integer_sequence<int, I...>) WAVETILE_INLINE_LAMBDA {
    (visit.template operator()<I>(), ...);
  }
  (std::make_integer_sequence<int, Count>());
}

/// Zeroes each of these rows from pair `first` to the end of its square, where packing has not.
inline void pad_rows(float* rows, Index count, Index pitch, Index first) {
  for (Index row = 0; row < count; ++row) {
    for (Index i = (first + lanes - 1) / lanes * lanes; i % square_side != 0; i += lanes)
      Floats(0.0F).store_aligned(rows + row * pitch + i);
  }
}

inline void pack_left_squares(const PackJob& job) {
  constexpr Index pitch = matrix_slice_depth / 2;
  pack<Pairs, Axis::columns, pitch>(job);
  const Index last = steps_in<Pairs>(job.source.columns) - 1;
  pad_rows(static_cast<float*>(job.packed) + last / pitch * (job.packed_stride / 2),
           job.source.rows, pitch, last % pitch + 1);
}

template <Index Width>
void pack_right_squares(const PackJob& job) {
  pack<Pairs, Axis::rows, Width>(job);
  const Index steps = steps_in<Pairs>(job.source.rows);
  const Index whole_squares = (steps + square_side - 1) / square_side * square_side;
  const auto spare_bytes =
      static_cast<std::size_t>((whole_squares - steps) * Width) * sizeof(float);
  auto* panel = static_cast<float*>(job.packed);
  for (Index column = 0; column < job.source.columns; column += Width) {
    std::memset(panel + steps * Width, 0, spare_bytes);
    panel += job.packed_stride / 2;
  }
}

/// Adds the products of `Rows` by `Columns` squares to C, from that column of the tile. Registers 0
/// to 3 hold the sums, 4 and 5 A, and 6 and 7 B. Spare rows and columns multiply whatever the
/// packed factors hold there.
template <class Unit, int Rows, int Columns>
WAVETILE_INLINE void add_squares(const TileJob& job, Index first_column, Index c_rows_per_square) {
  constexpr Index b_pitch_bytes = matrix_tile_columns * sizeof(float);
  const auto* a = static_cast<const std::byte*>(job.a);
  const auto* b = static_cast<const float*>(job.b);
  const Index a_row_bytes = job.a_row_bytes;
  float* const c = job.c + first_column;
  const Index c_row_stride = job.c_row_stride;
  Index c_row = 0;
  for_each_register<Rows * Columns>([]<int Sum>() { Unit::template clear<Sum>(); });
  for (Index k = 0; k < job.depth; k += square_depth) {
    for_each_register<Rows * Columns>([&]<int Sum>() WAVETILE_INLINE_LAMBDA {
      constexpr int row = Sum / Columns;
      constexpr int column = Sum % Columns;
      if constexpr (column == 0)
        Unit::template load<4 + row>(a + row * square_side * a_row_bytes, a_row_bytes);
      if constexpr (row == 0) {
        Unit::template stream<6 + column>(b + first_column + column * square_side, b_pitch_bytes);
      }
      Unit::template multiply_add<Sum, 4 + row, 6 + column>();
    });
    a += square_row_bytes;
    b += square_side * matrix_tile_columns;
    for (Index i = 0; i < c_rows_per_square; ++i, c_row += c_row_stride) {
      prefetch_far(c, c_row);
      prefetch_far(c, c_row + line_floats);
    }
  }

  alignas(cache_line_bytes) float sums[pass_side][pass_side];
  for_each_register<Rows * Columns>([&]<int Sum>() WAVETILE_INLINE_LAMBDA {
    Unit::template store<Sum>(&sums[Sum / Columns * square_side][Sum % Columns * square_side],
                              sizeof sums[0]);
  });
  const Index rows = job.rows;
  const float* const addend = job.bias != nullptr ? job.bias + first_column : c;
  const Index addend_stride = job.bias != nullptr ? 0 : c_row_stride;
  for_each_vector(0, lesser(pass_side, job.columns - first_column), [&](Index i, auto extent) {
    for (Index row = 0; row < rows; ++row) {
      store<Float32>(c + row * c_row_stride + i,
                     Floats::load_aligned(sums[row] + i) +
                         load<Float32>(addend + row * addend_stride + i, extent),
                     extent);
    }
  });
}

/// It leaves the look-ahead alone, since prefetching the factors only held up its own loads.
template <class Unit>
[[gnu::flatten]] void multiply_squares(TileJob& job) {
  const Index squares = (job.depth + square_depth - 1) / square_depth;
  const Index c_rows_per_square = squares > 0 ? (job.rows + squares - 1) / squares : 0;
  for (Index column = 0; column < job.columns; column += pass_side) {
    const bool is_wide = job.columns - column > square_side;
    if (job.rows > square_side) {
      is_wide ? add_squares<Unit, 2, 2>(job, column, c_rows_per_square)
              : add_squares<Unit, 2, 1>(job, column, c_rows_per_square);
    } else {
      is_wide ? add_squares<Unit, 1, 2>(job, column, c_rows_per_square)
              : add_squares<Unit, 1, 1>(job, column, c_rows_per_square);
    }
  }
}

template <class Unit>
inline constexpr MicroKernel matrix_micro_kernel{
    .tile_rows = pass_side,
    .tile_columns = matrix_tile_columns,
    .slice_depth = matrix_slice_depth,
    .depth_step = square_depth,
    .element_bytes = sizeof(std::uint16_t),
    .pack_left = {nullptr, nullptr, pack_left_squares},
    .pack_right = {nullptr, nullptr, pack_right_squares<matrix_tile_columns>},
    .multiply = multiply_squares<Unit>,
    .engage = Unit::engage,
};

}  // namespace wavetile::cpu::WAVETILE_ISA
