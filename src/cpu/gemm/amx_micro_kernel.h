// The bfloat16 micro-kernel for AMX, Intel's matrix unit.
//
// `Unit` is AMX, or the tests' stand-in for it. It has eight tile registers (tmm) of 16 rows of 64
// bytes. A tmm of C is 16 by 16 floats. A tmm of A has 16 pairs of K in each row, and a tmm of B
// has one pair of each of 16 columns in each row. "Tile" alone means the micro-kernel's tile of C.
#pragma once

#include "cpu/gemm/micro_kernel.h"

namespace wavetile::cpu::WAVETILE_ISA {

inline constexpr Index tmm_side = 16;
inline constexpr Index tmm_depth = 2 * tmm_side;
inline constexpr Index tmm_row_bytes = tmm_side * sizeof(float);

// A tile's rows of A then stay in a 48 KB first-level cache while B streams past them. AMX sums a
// tmm's even and odd products apart, and adds both to the slice's sum. So for K = 4096 no term
// meets more than 17 + 16 + 8 roundings.
inline constexpr Index steps_per_slice = 17;
inline constexpr Index amx_slice_depth = steps_per_slice * tmm_depth;
// A pass computes 2 by 2 tmm of C. With two of A and two of B that fills the registers, and takes
// one load for each multiply.
inline constexpr Index pass_side = 2 * tmm_side;
// Activations are quickest on four vectors at a time.
inline constexpr Index amx_tile_columns = 2 * pass_side;

/// The packers need only the loads of the paired format.
struct NoDotProduct {};
using Pairs = Paired<NoDotProduct>;

/// Calls `visit.template operator()<i>()` for each i below `Count`, since a register's number must
/// be a compile-time constant.
template <int Count, class Visit>
WAVETILE_INLINE void for_each_register(const Visit& visit) {
  [&]<int... I>(std::integer_sequence<int, I...>) WAVETILE_INLINE_LAMBDA {
    (visit.template operator()<I>(), ...);
  }
  (std::make_integer_sequence<int, Count>());
}

/// Each row is padded with zeros to the end of its last tmm.
inline void amx_pack_a(const PackJob& job) {
  pack_a<Pairs>(job);
  const Index written = (steps_in<Pairs>(job.source.columns) + lanes - 1) / lanes * lanes;
  for (Index row = 0; row < job.source.rows; ++row) {
    for (Index i = written; i % tmm_side != 0; i += lanes)
      Floats(0.0F).store_aligned(static_cast<float*>(job.packed) + row * job.packed_stride + i);
  }
}

template <Index Width>
void amx_pack_b(const PackJob& job) {
  pack_panels<Pairs, Width>(job);
  const Index steps = steps_in<Pairs>(job.source.rows);
  const Index padded_steps = (steps + tmm_side - 1) / tmm_side * tmm_side;
  const auto spare_bytes = static_cast<std::size_t>((padded_steps - steps) * Width) * sizeof(float);
  auto* panel = static_cast<float*>(job.packed);
  for (Index column = 0; column < job.source.columns; column += Width) {
    std::memset(panel + steps * Width, 0, spare_bytes);
    panel += job.packed_stride / 2;
  }
}

/// Adds the products of `Rows` by `Columns` tmm to C, from that column of the tile. Registers 0 to
/// 3 are the accumulators, 4 and 5 A, and 6 and 7 B. Spare rows and columns multiply whatever the
/// packed operands hold there.
template <class Unit, int Rows, int Columns>
WAVETILE_INLINE void amx_multiply_pass(const TileJob& job, Index first_column,
                                       Index c_rows_per_step) {
  constexpr Index b_pitch_bytes = amx_tile_columns * sizeof(float);
  const auto* a = static_cast<const std::byte*>(job.a);
  const auto* b = static_cast<const float*>(job.b);
  const Index a_row_bytes = job.a_row_bytes;
  float* const c = job.c + first_column;
  const Index c_row_stride = job.c_row_stride;
  Index c_row = 0;
  for_each_register<Rows * Columns>([]<int Sum>() { Unit::template clear<Sum>(); });
  for (Index k = 0; k < job.depth; k += tmm_depth) {
    for_each_register<Rows * Columns>([&]<int Sum>() WAVETILE_INLINE_LAMBDA {
      constexpr int row = Sum / Columns;
      constexpr int column = Sum % Columns;
      if constexpr (column == 0)
        Unit::template load<4 + row>(a + row * tmm_side * a_row_bytes, a_row_bytes);
      if constexpr (row == 0) {
        Unit::template stream<6 + column>(b + first_column + column * tmm_side, b_pitch_bytes);
      }
      Unit::template multiply_add<Sum, 4 + row, 6 + column>();
    });
    a += tmm_row_bytes;
    b += tmm_side * amx_tile_columns;
    for (Index i = 0; i < c_rows_per_step; ++i, c_row += c_row_stride) {
      prefetch_l2(c, c_row);
      prefetch_l2(c, c_row + line_floats);
    }
  }

  alignas(cache_line_bytes) float product[pass_side][pass_side];
  for_each_register<Rows * Columns>([&]<int Sum>() WAVETILE_INLINE_LAMBDA {
    Unit::template store<Sum>(&product[Sum / Columns * tmm_side][Sum % Columns * tmm_side],
                              sizeof product[0]);
  });
  const Index rows = job.rows;
  const float* const addend = job.bias != nullptr ? job.bias + first_column : c;
  const Index addend_stride = job.bias != nullptr ? 0 : c_row_stride;
  for_each_vector(0, min_index(pass_side, job.columns - first_column), [&](Index i, auto extent) {
    for (Index row = 0; row < rows; ++row) {
      store<Float32>(c + row * c_row_stride + i,
                     Floats::load_aligned(product[row] + i) +
                         load<Float32>(addend + row * addend_stride + i, extent),
                     extent);
    }
  });
}

/// It ignores the job's lookahead, since prefetching the operands only delayed its own loads.
template <class Unit>
[[gnu::flatten]] void amx_multiply_tile(const TileJob& job) {
  const Index steps = (job.depth + tmm_depth - 1) / tmm_depth;
  const Index c_rows_per_step = steps > 0 ? (job.rows + steps - 1) / steps : 0;
  for (Index column = 0; column < job.columns; column += pass_side) {
    const bool is_wide = job.columns - column > tmm_side;
    if (job.rows > tmm_side) {
      is_wide ? amx_multiply_pass<Unit, 2, 2>(job, column, c_rows_per_step)
              : amx_multiply_pass<Unit, 2, 1>(job, column, c_rows_per_step);
    } else {
      is_wide ? amx_multiply_pass<Unit, 1, 2>(job, column, c_rows_per_step)
              : amx_multiply_pass<Unit, 1, 1>(job, column, c_rows_per_step);
    }
  }
}

template <class Unit>
inline constexpr MicroKernel amx_micro_kernel{
    .tile_rows = pass_side,
    .tile_columns = amx_tile_columns,
    .slice_depth = amx_slice_depth,
    .depth_step = tmm_depth,
    .element_bytes = sizeof(std::uint16_t),
    .pack_a = {nullptr, nullptr, amx_pack_a},
    .pack_b = {nullptr, nullptr, amx_pack_b<amx_tile_columns>},
    .multiply = amx_multiply_tile<Unit>,
    .configure_amx = Unit::configure_tiles,
};

}  // namespace wavetile::cpu::WAVETILE_ISA
