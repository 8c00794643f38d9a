// The micro-kernels: a tile of C summed, biased and activated in registers.
#pragma once

#include "cpu/gemm/pack_kernel.h"
#include "cpu/simd/math.h"
#include "cpu/simd/storage.h"

namespace wavetile::cpu::WAVETILE_ISA {

// Rounding errors grow with the length of a chain of additions, so a dot product is summed on three
// levels: chains of 96 products, four chains to a slice, or eight of pairs, and then the slices.
// For K = 4096 no term meets more than 96 + 3 + 11 or 96 + 7 + 6 roundings, inside the contract's
// 128. The thin kernel keeps this order, so a row of the result does not depend on the rows beside
// it, nor on the layout.
template <class Form>
inline constexpr Index chain_steps = 96 / Form::depth_step;
inline constexpr Index slice_steps = 384;

// With 2 or 4 vectors to a row, 6 rows of sums fill three quarters of 16 or 32 registers. The rest
// hold a row of B and an element of A.
inline constexpr Index tile_rows = 6;
inline constexpr Index tile_vectors = register_count / 8;
inline constexpr Index tile_columns = tile_vectors * lanes;

/// Calls `apply` with the activation as a function of Floats. All of them let NaN through.
template <class Apply>
WAVETILE_INLINE void with_activation(const Epilogue& epilogue, const Apply& apply) {
  switch (epilogue.activation) {
    case Activation::none: return apply([](Floats x) { return x; });
    case Activation::abs: return apply([](Floats x) { return xsimd::abs(x); });
    case Activation::sinh: return apply([](Floats x) { return sinh(x); });
    case Activation::leaky_relu:
      return apply([alpha = Floats(epilogue.alpha)](Floats x) {
        return xsimd::select(x < Floats(0.0F), x * alpha, x);
      });
  }
}

template <class Form, Index Rows, Index Vectors>
struct Tile {
  Floats sums[Rows][Vectors];

  template <class Visit>
  WAVETILE_INLINE void for_each(const Visit& visit) {
    WAVETILE_UNROLL
    for (Index row = 0; row < Rows; ++row) {
      WAVETILE_UNROLL
      for (Index v = 0; v < Vectors; ++v) visit(sums[row][v], row, v);
    }
  }

  WAVETILE_INLINE void add_products(const float* a, const float* b) {
    for_each([&](Floats& sum, Index row, Index v) {
      sum = Form::multiply_add(Floats(a[row * slice_steps]), Floats::load_aligned(b + v * lanes),
                               sum);
    });
  }

  /// Sums steps [begin, end) of K. On the way it prefetches a row of C at each stop.
  WAVETILE_INLINE void sum_chain(const TileJob& job, Index begin, Index end) {
    constexpr Index stop_steps = chain_steps<Form> / tile_rows;
    for_each([](Floats& sum, Index, Index) { sum = Floats(0.0F); });
    const float* a = static_cast<const float*>(job.a) + begin;
    const float* b = static_cast<const float*>(job.b) + begin * tile_columns;
    const auto* upcoming = static_cast<const std::byte*>(job.upcoming);
    Index k = begin;
    for (Index c_offset = 0; k + stop_steps <= end; k += stop_steps, c_offset += job.c_row_stride) {
      prefetch_far(upcoming, k * Form::depth_step * job.upcoming_step_bytes);
      if (begin == 0) {
        WAVETILE_UNROLL
        for (Index i = 0; i < Vectors * lanes; i += line_floats) prefetch_near(job.c, c_offset + i);
        prefetch_near(job.c, c_offset + Vectors * lanes - 1);  // A row may straddle one more line.
      }
#pragma GCC unroll 4
      for (Index i = 0; i < stop_steps; ++i, b += tile_columns) add_products(a++, b);
    }
    for (; k < end; ++k, b += tile_columns) add_products(a++, b);
  }
};

template <class Form, Index Rows, Index Vectors>
[[gnu::flatten]] void multiply_sized_tile(const TileJob& job) {
  const Index steps = steps_in<Form>(job.depth);
  Tile<Form, Rows, Vectors> tile;
  alignas(Floats) float earlier_chains[Rows][Vectors][lanes];
  for (Index k = 0;; k += chain_steps<Form>) {
    tile.sum_chain(job, k, lesser(k + chain_steps<Form>, steps));
    if (k > 0) {
      tile.for_each([&](Floats& sum, Index row, Index v) {
        sum += Floats::load_aligned(earlier_chains[row][v]);
      });
    }
    if (k + chain_steps<Form> >= steps) break;
    tile.for_each(
        [&](Floats& sum, Index row, Index v) { sum.store_aligned(earlier_chains[row][v]); });
    // Or GCC keeps some in registers and spills them around each chain, which costs the short
    // chains of pairs 3%. In float32, this would move spills into the inner loop.
    if constexpr (Form::depth_step > 1) asm("" : "+m"(earlier_chains));
  }

  float* const c = job.c;
  const Index c_row_stride = job.c_row_stride;
  // Only the last vector of a row can be ragged.
  const Part last{job.columns - (Vectors - 1) * lanes};
  const auto is_whole = [&](Index v) { return v + 1 < Vectors || last.count == lanes; };
  if (const float* bias = job.epilogue.bias; bias != nullptr) {
    tile.for_each([&](Floats& sum, Index, Index v) { sum += load<Float32>(bias + v * lanes); });
  } else {
    tile.for_each([&](Floats& sum, Index row, Index v) {
      const float* earlier_slices = c + row * c_row_stride + v * lanes;
      sum += is_whole(v) ? load<Float32>(earlier_slices) : load<Float32>(earlier_slices, last);
    });
  }
  with_activation(job.epilogue, [&](const auto& activate) {
    tile.for_each([&](Floats& sum, Index, Index) { sum = activate(sum); });
  });
  tile.for_each([&](Floats& sum, Index row, Index v) {
    float* result = c + row * c_row_stride + v * lanes;
    is_whole(v) ? store<Float32>(result, sum) : store<Float32>(result, sum, last);
  });
}

/// Picks the kernel of the tile's own size, so that edges waste no arithmetic.
template <class Form, Index Rows = tile_rows, Index Vectors = tile_vectors>
void multiply_tile(const TileJob& job) {
  if constexpr (Rows > 1) {
    if (job.rows < Rows) return multiply_tile<Form, Rows - 1, Vectors>(job);
  }
  if constexpr (Vectors > 1) {
    if (job.columns <= (Vectors - 1) * lanes) return multiply_tile<Form, Rows, Vectors - 1>(job);
  }
  multiply_sized_tile<Form, Rows, Vectors>(job);
}

template <class Form>
inline constexpr auto pack_left = pack<Form, Axis::columns, slice_steps>;
template <class Form>
inline constexpr auto pack_right = pack<Form, Axis::rows, tile_columns>;

inline constexpr MicroKernel float32_micro_kernel{
    .tile_rows = tile_rows,
    .tile_columns = tile_columns,
    .slice_depth = slice_steps,
    .depth_step = 1,
    .element_bytes = sizeof(float),
    .pack_left = {pack_left<Widened<Float32>>, pack_left<Widened<Float16>>,
                  pack_left<Widened<BFloat16>>},
    .pack_right = {pack_right<Widened<Float32>>, pack_right<Widened<Float16>>,
                   pack_right<Widened<BFloat16>>},
    .multiply = multiply_tile<Widened<Float32>>,
};

/// For bfloat16 alone.
template <class DotProduct>
inline constexpr MicroKernel paired_micro_kernel{
    .tile_rows = tile_rows,
    .tile_columns = tile_columns,
    .slice_depth = 2 * slice_steps,
    .depth_step = 2,
    .element_bytes = sizeof(std::uint16_t),
    .pack_left = {nullptr, nullptr, pack_left<Paired<DotProduct>>},
    .pack_right = {nullptr, nullptr, pack_right<Paired<DotProduct>>},
    .multiply = multiply_tile<Paired<DotProduct>>,
};

}  // namespace wavetile::cpu::WAVETILE_ISA
