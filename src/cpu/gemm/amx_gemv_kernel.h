// GEMV on AMX: a few rows of A, times a B that is read once and never packed as a whole. The
// additions are in the same order as in amx_micro_kernel.h.
#pragma once

#include "cpu/gemm/amx_micro_kernel.h"

namespace wavetile::cpu::WAVETILE_ISA {

// Where the columns of B are contiguous, the operands swap sides: B is loaded into tile registers
// in place, and the result comes out transposed.

/// A panel is 16 rows of A. Registers 0 to 3 are the panels' accumulators, 4 holds B, and the
/// others hold the panels of A in turn.
inline constexpr int max_panels = 4;

inline void amx_interleave(const GemvJob& job, float* panels) {
  const MatrixSource transposed{job.a, DType::bfloat16, job.depth, job.rows, 1, 2 * job.a_pitch};
  amx_pack_b<tmm_side>({transposed, panels, 2 * job.a_pitch * tmm_side});
}

/// There are no software prefetches, since the hardware follows these sixteen streams better alone.
template <class Unit, int Register>
WAVETILE_INLINE void load_columns(const GemvJob& job, Index k, Index column) {
  const auto* b = static_cast<const std::uint16_t*>(job.b) + column * job.b_pitch + k;
  const Index columns = min_index(tmm_side, job.columns - column);
  const Index depth = min_index(tmm_depth, job.depth - k);
  if (columns == tmm_side && depth == tmm_depth)
    return Unit::template load<Register>(b, job.b_pitch * Index{sizeof *b});
  alignas(cache_line_bytes) float padded[tmm_side][tmm_side] = {};
  pack_a<Pairs>({{b, DType::bfloat16, columns, depth, job.b_pitch, 1}, padded, tmm_side});
  Unit::template load<Register>(padded, tmm_row_bytes);
}

/// Dispatches to the instance for as many panels as are left.
template <class Unit, int Panels = max_panels>
[[gnu::noinline]] void multiply_panels(const GemvJob job, Index first_row, Index first_column) {
  if constexpr (Panels > 1) {
    if (job.rows - first_row <= (Panels - 1) * tmm_side)
      return multiply_panels<Unit, Panels - 1>(job, first_row, first_column);
  }
  constexpr Index width = Panels * tmm_side;
  alignas(cache_line_bytes) float slice[tmm_side][width];
  alignas(cache_line_bytes) float total[tmm_side][width];
  const auto set_totals = [&](const auto& value) {
    for (Index column = 0; column < tmm_side; ++column) {
      for (Index row = 0; row < width; row += lanes)
        value(column, row).store_aligned(total[column] + row);
    }
  };
  set_totals([&](Index column, Index) { return Floats(job.bias[first_column + column]); });

  const float* a = job.a + first_row * job.a_pitch;
  const Index panel_floats = tmm_side * job.a_pitch;
  for (Index k = 0; k < job.depth;) {
    for_each_register<Panels>([]<int Sum>() { Unit::template clear<Sum>(); });
    for (const Index end = min_index(job.depth, k + amx_slice_depth); k < end; k += tmm_depth) {
      load_columns<Unit, max_panels>(job, k, first_column);
      for_each_register<Panels>([&]<int Sum>() WAVETILE_INLINE_LAMBDA {
        constexpr int panel = max_panels + 1 + Sum % 3;
        Unit::template load<panel>(a + Sum * panel_floats, tmm_row_bytes);
        Unit::template multiply_add<Sum, max_panels, panel>();
      });
      a += tmm_side * tmm_side;
    }
    for_each_register<Panels>([&]<int Sum>() WAVETILE_INLINE_LAMBDA {
      Unit::template store<Sum>(slice[0] + Sum * tmm_side, sizeof slice[0]);
    });
    set_totals([&](Index column, Index row) {
      return Floats::load_aligned(slice[column] + row) + Floats::load_aligned(total[column] + row);
    });
  }
  pack_a<Widened<Float32>>(
      {{total, DType::float32, min_index(width, job.rows - first_row), tmm_side, 1, width},
       job.accumulators + first_row * job.accumulator_pitch + first_column,
       job.accumulator_pitch});
}

template <class Unit>
void amx_gemv_along_columns(const GemvJob& job) {
  for (Index column = 0; column < job.columns; column += tmm_side) {
    for (Index row = 0; row < job.rows; row += max_panels * tmm_side)
      multiply_panels<Unit>(job, row, column);
  }
}

// Where the rows of B are contiguous, a slab of 32 of them is interleaved into pairs at a time, and
// the accumulators stay in cache.

/// Adds the products of one tile's columns of a slab to `slice`, which stores whole tile registers
/// one after another. Register 6 holds A.
template <class Unit>
WAVETILE_INLINE void amx_add_slab(const GemvJob& job, Index k, Index column, float* slice) {
  constexpr Index registers = amx_tile_columns / tmm_side;
  alignas(cache_line_bytes) float slab[tmm_side][amx_tile_columns];
  const Index columns = min_index(amx_tile_columns, job.columns - column);
  const auto* b = static_cast<const std::uint16_t*>(job.b) + k * job.b_pitch + column;
  amx_pack_b<amx_tile_columns>(
      {{b, DType::bfloat16, min_index(tmm_depth, job.depth - k), columns, job.b_pitch, 1},
       slab,
       0});
  for_each_register<registers>([&]<int Sum>() WAVETILE_INLINE_LAMBDA {
    if (Sum * tmm_side >= columns) return;
    float* const accumulators = slice + (column + Sum * tmm_side) * tmm_side;
    k % amx_slice_depth == 0 ? Unit::template clear<Sum>()
                             : Unit::template load<Sum>(accumulators, tmm_row_bytes);
    Unit::template load<registers + Sum % 2>(slab[0] + Sum * tmm_side, sizeof slab[0]);
    Unit::template multiply_add<Sum, 6, registers + Sum % 2>();
    Unit::template store<Sum>(accumulators, tmm_row_bytes);
  });
}

template <class Unit>
[[gnu::flatten]] void amx_gemv_along_rows(const GemvJob& job) {
  float* const slice = job.accumulators + tmm_side * job.accumulator_pitch;
  for (Index k = 0; k < job.depth;) {
    const bool is_first = k == 0;
    for (const Index end = min_index(job.depth, k + amx_slice_depth); k < end; k += tmm_depth) {
      Unit::template load<6>(job.a + k / 2, job.a_pitch * Index{sizeof(float)});
      for (Index column = 0; column < job.columns; column += amx_tile_columns)
        amx_add_slab<Unit>(job, k, column, slice);
    }
    for (Index row = 0; row < job.rows; ++row) {
      float* const total = job.accumulators + row * job.accumulator_pitch;
      const float* const addend = is_first ? job.bias : total;
      for (Index i = 0; i < job.columns; i += lanes) {
        const Index within = i % tmm_side;
        (Floats::load_aligned(slice + (i - within + row) * tmm_side + within) +
         Floats::load_aligned(addend + i))
            .store_aligned(total + i);
      }
    }
  }
}

/// The limits are where the packed path was measured to catch up.
template <class Unit>
inline constexpr GemvKernel amx_gemv_kernel{
    .along_rows = amx_gemv_along_rows<Unit>,
    .interleave = amx_interleave,
    .along_columns = amx_gemv_along_columns<Unit>,
    .max_rows_along_rows = tmm_side,
    .max_rows_along_columns = 128,
    .max_a_bytes = Index{2} << 20,
    .min_depth_per_row = 16,
    .row_step = tmm_side,
};

}  // namespace wavetile::cpu::WAVETILE_ISA
