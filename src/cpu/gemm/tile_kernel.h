// The micro-kernels: a tile of C summed and biased in registers.
#pragma once

#include "cpu/gemm/pack_kernel.h"
#include "cpu/simd/storage.h"

namespace wavetile::cpu::WAVETILE_ISA {

// Rounding errors grow with the length of a chain of additions, so a dot product is summed on three
// levels: chains of 96 products, four chains to a slice, or eight of pairs, and then the slices.
// For K = 4096 no term meets more than 96 + 3 + 11 or 96 + 7 + 6 roundings, inside the contract's
// 128. Four chains at a time make a braid, in which they take turns at the steps of K. The thin
// kernels keep this order, so a row of the result does not depend on the rows beside it, nor on the
// layout.
template <class Form>
inline constexpr Index chain_steps = 96 / Form::depth_step;
template <class Form>
inline constexpr Index braid_steps = Index{quad_steps} * chain_steps<Form>;
inline constexpr Index slice_steps = 384;

/// Of the chain that starts at step `first`, and takes every fourth from there.
template <class Form>
WAVETILE_INLINE constexpr Index braid_end(Index first, Index steps) {
  return lesser(steps, (first / braid_steps<Form> + 1) * braid_steps<Form>);
}

/// Where the one after it starts.
WAVETILE_INLINE constexpr Index next_chain(Index first, Index end) {
  return (first + 1) % quad_steps == 0 ? end : first + 1;
}

// With 2 or 4 vectors to a row, 6 rows of sums fill three quarters of 16 or 32 registers. The rest
// hold a row of B and an element of A.
inline constexpr Index tile_rows = 6;
inline constexpr Index tile_vectors = register_count / 8;
inline constexpr Index tile_columns = tile_vectors * lanes;

/// Sums that stay in registers.
template <Index Rows, Index Vectors, class Vector = Floats>
struct Registers {
  Vector sums[Rows][Vectors];

  template <class Visit>
  WAVETILE_INLINE void for_each(const Visit& visit) {
    WAVETILE_UNROLL
    for (Index row = 0; row < Rows; ++row) {
      WAVETILE_UNROLL
      for (Index v = 0; v < Vectors; ++v) visit(sums[row][v], row, v);
    }
  }
};

WAVETILE_INLINE void move_on(Lookahead& ahead) {
  for (Index line = 0; line < ahead.lines_per_stop && ahead.runs_left > 0; ++line) {
    prefetch_far(ahead.run, ahead.offset);
    ahead.offset += cache_line_bytes;
    if (ahead.offset < ahead.run_bytes) continue;
    ahead.run = static_cast<const std::byte*>(ahead_of(ahead.run, ahead.run_stride));
    ahead.offset = 0;
    --ahead.runs_left;
  }
}

template <class Form, Index Rows, Index Vectors>
struct Tile : Registers<Rows, Vectors> {
  using Registers<Rows, Vectors>::for_each;

  WAVETILE_INLINE void add_products(const std::byte* a, Index a_row_bytes, const float* b) {
    for_each([&](Floats& sum, Index row, Index v) {
      float step = 0;  // It may be a pair, in the caller's own array.
      std::memcpy(&step, a + row * a_row_bytes, sizeof step);
      sum = Form::multiply_add(Floats(step), Floats::load_aligned(b + v * lanes), sum);
    });
  }

  /// Sums the chain that starts at step `first`. It stops now and then to prefetch.
  WAVETILE_INLINE void sum_chain(TileJob& job, Index first, Index end, Index& c_rows_ready) {
    constexpr Index stop_steps = Lookahead::stop_depth / Form::depth_step;
    constexpr Index step_bytes = sizeof(float);
    for_each([](Floats& sum, Index, Index) { sum = Floats(0.0F); });
    // C is prefetched late, so that it is still in cache when it is wanted. A short K has few
    // stops.
    const Index c_rows_per_stop = end < braid_steps<Form> ? 2 : static_cast<Index>(first >= 2);
    const Index a_row_bytes = job.a_row_bytes;
    const std::byte* a = static_cast<const std::byte*>(job.a) + first * step_bytes;
    const float* b = static_cast<const float*>(job.b) + first * tile_columns;
    for (Index left = (end - first + quad_steps - 1) / quad_steps; left > 0; left -= stop_steps) {
      move_on(job.left_ahead);
      move_on(job.right_ahead);
      for (Index i = 0; i < c_rows_per_stop && c_rows_ready < Rows; ++i) {
        const Index row = c_rows_ready++ * job.c_row_stride;
        WAVETILE_UNROLL
        for (Index column = 0; column < Vectors * lanes; column += line_floats)
          prefetch_near(job.c, row + column);
        prefetch_near(job.c, row + Vectors * lanes - 1);  // It may straddle one more line.
      }
      const float* const stop = b + lesser(left, stop_steps) * quad_steps * tile_columns;
      do {
        add_products(a, a_row_bytes, b);
        a += quad_steps * step_bytes;
        b += quad_steps * tile_columns;
      } while (b != stop);
    }
  }

  /// `last` is the extent of each row's last vector.
  template <class Extent>
  WAVETILE_INLINE void write(const TileJob& job, Extent last) const {
    float* c = job.c;
    const Index c_row_stride = job.c_row_stride;
    const float* addend = job.bias != nullptr ? job.bias : c;
    const Index addend_stride = job.bias != nullptr ? 0 : c_row_stride;
    WAVETILE_UNROLL
    for (Index row = 0; row < Rows; ++row) {
      const auto add = [&](Index v, auto extent) {
        store<Float32>(c + v * lanes,
                       this->sums[row][v] + load<Float32>(addend + v * lanes, extent), extent);
      };
      WAVETILE_UNROLL
      for (Index v = 0; v + 1 < Vectors; ++v) add(v, Whole{});
      add(Vectors - 1, last);
      if (row + 1 == Rows) break;
      c += c_row_stride;
      addend += addend_stride;
    }
  }
};

template <class Form, Index Rows, Index Vectors>
[[gnu::flatten]] void multiply_sized_tile(TileJob& job) {
  const Index steps = steps_in<Form>(job.depth);
  Tile<Form, Rows, Vectors> tile;
  alignas(Floats) float earlier_chains[Rows][Vectors][lanes];
  Index c_rows_ready = 0;
  for (Index first = 0;;) {
    const Index end = braid_end<Form>(first, steps);
    tile.sum_chain(job, first, end, c_rows_ready);
    if (first > 0) {
      tile.for_each([&](Floats& sum, Index row, Index v) {
        sum += Floats::load_aligned(earlier_chains[row][v]);
      });
    }
    first = next_chain(first, end);
    if (first >= steps) break;
    tile.for_each(
        [&](Floats& sum, Index row, Index v) { sum.store_aligned(earlier_chains[row][v]); });
    asm("" : "+m"(earlier_chains));  // Or GCC keeps some in registers, and spills others.
  }

  const Part last{job.columns - (Vectors - 1) * lanes};
  last.count == lanes ? tile.write(job, Whole{}) : tile.write(job, last);
}

/// Picks the kernel of the tile's own size, so that edges waste no arithmetic.
template <class Form, Index Rows = tile_rows, Index Vectors = tile_vectors>
void multiply_tile(TileJob& job) {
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
    .plain_left = DType::float32,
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
    .plain_left = DType::bfloat16,
};

}  // namespace wavetile::cpu::WAVETILE_ISA
