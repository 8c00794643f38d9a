// A few rows of A on a matrix unit, times a B that is read once and never packed as a whole. The
// sums are in matrix_kernel.h's order.
#pragma once

#include "cpu/gemm/matrix_kernel.h"

namespace wavetile::cpu::WAVETILE_ISA {

// Where the columns of B are contiguous, the factors swap sides: squares of B are loaded from where
// they lie, and the sums come out transposed.

/// A panel is a square's side of rows of A. Registers 0 to 3 hold their sums, 4 a square of B, and
/// the others those of A in turn.
inline constexpr int max_panels = 4;

inline void interleave_squares(const ThinJob& job, float* panels) {
  const MatrixSource transposed{job.a, DType::bfloat16, job.depth, job.rows, 1, 2 * job.a_pitch};
  pack_right_squares<square_side>({transposed, panels, 2 * job.a_pitch * square_side});
}

/// The processor follows these sixteen streams better by itself than with prefetches.
template <class Unit, int Register>
WAVETILE_INLINE void load_columns(const ThinJob& job, Index k, Index column) {
  const auto* b = static_cast<const std::uint16_t*>(job.b) + column * job.b_pitch + k;
  const Index columns = lesser(square_side, job.columns - column);
  const Index depth = lesser(square_depth, job.depth - k);
  if (columns == square_side && depth == square_depth)
    return Unit::template load<Register>(b, job.b_pitch * Index{sizeof *b});
  alignas(cache_line_bytes) float padded[square_side][square_side] = {};
  pack_whole_rows<Pairs>(
      {{b, DType::bfloat16, columns, depth, job.b_pitch, 1}, padded, square_side});
  Unit::template load<Register>(padded, square_row_bytes);
}

/// Picks the kernel for as many panels as are left.
template <class Unit, int Panels = max_panels>
[[gnu::noinline]] void multiply_panels(const ThinJob job, Index first_row, Index first_column) {
  if constexpr (Panels > 1) {
    if (job.rows - first_row <= (Panels - 1) * square_side)
      return multiply_panels<Unit, Panels - 1>(job, first_row, first_column);
  }
  constexpr Index width = Panels * square_side;
  alignas(cache_line_bytes) float slice[square_side][width];
  alignas(cache_line_bytes) float total[square_side][width];
  const auto set_totals = [&](const auto& value) {
    for (Index column = 0; column < square_side; ++column) {
      for (Index row = 0; row < width; row += lanes)
        value(column, row).store_aligned(total[column] + row);
    }
  };
  set_totals([&](Index column, Index) { return Floats(job.bias[first_column + column]); });

  const float* a = job.a + first_row * job.a_pitch;
  const Index panel_floats = square_side * job.a_pitch;
  for (Index k = 0; k < job.depth;) {
    for_each_register<Panels>([]<int Sum>() { Unit::template clear<Sum>(); });
    for (const Index end = lesser(job.depth, k + matrix_slice_depth); k < end; k += square_depth) {
      load_columns<Unit, max_panels>(job, k, first_column);
      for_each_register<Panels>([&]<int Sum>() WAVETILE_INLINE_LAMBDA {
        constexpr int panel = max_panels + 1 + Sum % 3;
        Unit::template load<panel>(a + Sum * panel_floats, square_row_bytes);
        Unit::template multiply_add<Sum, max_panels, panel>();
      });
      a += square_side * square_side;
    }
    for_each_register<Panels>([&]<int Sum>() WAVETILE_INLINE_LAMBDA {
      Unit::template store<Sum>(slice[0] + Sum * square_side, sizeof slice[0]);
    });
    set_totals([&](Index column, Index row) {
      return Floats::load_aligned(slice[column] + row) + Floats::load_aligned(total[column] + row);
    });
  }
  pack_whole_rows<Widened<Float32>>(
      {{total, DType::float32, lesser(width, job.rows - first_row), square_side, 1, width},
       job.sums + first_row * job.sums_pitch + first_column,
       job.sums_pitch});
}

template <class Unit>
void multiply_squares_along_columns(const ThinJob& job) {
  for (Index column = 0; column < job.columns; column += square_side) {
    for (Index row = 0; row < job.rows; row += max_panels * square_side)
      multiply_panels<Unit>(job, row, column);
  }
}

// Where the rows of B are contiguous, a square's depth of them is paired at a time, and the sums
// wait in cache.

/// Adds a tile's columns of those rows to `slice`, which has whole squares one after another.
/// Register 6 holds A.
template <class Unit>
WAVETILE_INLINE void add_slab_of_squares(const ThinJob& job, Index k, Index column, float* slice) {
  constexpr Index squares = matrix_tile_columns / square_side;
  alignas(cache_line_bytes) float slab[square_side][matrix_tile_columns];
  const Index columns = lesser(matrix_tile_columns, job.columns - column);
  const auto* b = static_cast<const std::uint16_t*>(job.b) + k * job.b_pitch + column;
  pack_right_squares<matrix_tile_columns>(
      {{b, DType::bfloat16, lesser(square_depth, job.depth - k), columns, job.b_pitch, 1},
       slab,
       0});
  for_each_register<squares>([&]<int Sum>() WAVETILE_INLINE_LAMBDA {
    if (Sum * square_side >= columns) return;
    float* const sums = slice + (column + Sum * square_side) * square_side;
    k % matrix_slice_depth == 0 ? Unit::template clear<Sum>()
                                : Unit::template load<Sum>(sums, square_row_bytes);
    Unit::template load<squares + Sum % 2>(slab[0] + Sum * square_side, sizeof slab[0]);
    Unit::template multiply_add<Sum, 6, squares + Sum % 2>();
    Unit::template store<Sum>(sums, square_row_bytes);
  });
}

template <class Unit>
[[gnu::flatten]] void multiply_squares_along_rows(const ThinJob& job) {
  float* const slice = job.sums + square_side * job.sums_pitch;
  for (Index k = 0; k < job.depth;) {
    const bool is_first = k == 0;
    for (const Index end = lesser(job.depth, k + matrix_slice_depth); k < end; k += square_depth) {
      Unit::template load<6>(job.a + k / 2, job.a_pitch * Index{sizeof(float)});
      for (Index column = 0; column < job.columns; column += matrix_tile_columns)
        add_slab_of_squares<Unit>(job, k, column, slice);
    }
    for (Index row = 0; row < job.rows; ++row) {
      float* const total = job.sums + row * job.sums_pitch;
      const float* const addend = is_first ? job.bias : total;
      for (Index i = 0; i < job.columns; i += lanes) {
        const Index within = i % square_side;
        (Floats::load_aligned(slice + (i - within + row) * square_side + within) +
         Floats::load_aligned(addend + i))
            .store_aligned(total + i);
      }
    }
  }
}

/// The limits are where the packed path was measured to catch up.
template <class Unit>
inline constexpr ThinKernel matrix_thin_kernel{
    .pack_left = pack_whole_rows<Pairs>,
    .along_rows = multiply_squares_along_rows<Unit>,
    .interleave = interleave_squares,
    .along_columns = multiply_squares_along_columns<Unit>,
    .most_along_rows = square_side,
    .most_along_columns = 128,
    .least_depth_per_row = 16,
    .row_step = square_side,
};

}  // namespace wavetile::cpu::WAVETILE_ISA
