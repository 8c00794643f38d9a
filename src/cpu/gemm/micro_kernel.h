// The vector micro-kernels, which accumulate a tile of C in registers and add its bias.
#pragma once

#include "cpu/gemm/pack_kernel.h"
#include "cpu/simd/storage.h"

namespace wavetile::cpu::WAVETILE_ISA {

// Rounding errors grow with the number of terms that one accumulator adds, so a dot product is
// summed on three levels. A *chain* is the 96 products that one accumulator adds. A *slice* of K
// has four chains, or eight with pairs of bfloat16. The slices are added last. For K = 4096 no term
// meets more than 96 + 3 + 11 or 96 + 7 + 6 roundings, inside the contract's 128. Four chains at a
// time are interleaved: their accumulators take turns at the steps of K. The GEMV kernels keep this
// order, so a row of the result does not depend on the rows beside it, nor on the layout.
template <class Format>
inline constexpr Index chain_steps = 96 / Format::depth_step;
template <class Format>
inline constexpr Index interleaved_steps = Index{quad_steps} * chain_steps<Format>;
inline constexpr Index slice_steps = 384;

/// The end of the four interleaved chains that include the one from step `first`.
template <class Format>
WAVETILE_INLINE constexpr Index interleaved_end(Index first, Index steps) {
  return min_index(steps, (first / interleaved_steps<Format> + 1) * interleaved_steps<Format>);
}

/// The first step of the chain after the one from `first`. `end` is its `interleaved_end`.
WAVETILE_INLINE constexpr Index next_chain(Index first, Index end) {
  return (first + 1) % quad_steps == 0 ? end : first + 1;
}

// With 2 or 4 vectors to a row, 6 rows of accumulators fill three quarters of 16 or 32 registers.
// The rest hold a row of B and an element of A.
inline constexpr Index tile_rows = 6;
inline constexpr Index tile_vectors = register_count / 8;
inline constexpr Index tile_columns = tile_vectors * lanes;

/// A tile's accumulators, which stay in registers.
template <Index Rows, Index Vectors, class Vector = Floats>
struct Accumulators {
  Vector values[Rows][Vectors];

  template <class Visit>
  WAVETILE_INLINE void for_each(const Visit& visit) {
    WAVETILE_UNROLL
    for (Index row = 0; row < Rows; ++row) {
      WAVETILE_UNROLL
      for (Index v = 0; v < Vectors; ++v) visit(values[row][v], row, v);
    }
  }
};

WAVETILE_INLINE void prefetch_some(Prefetcher& ahead) {
  for (Index line = 0; line < ahead.lines_per_stop && ahead.runs_left > 0; ++line) {
    prefetch_l2(ahead.run, ahead.offset);
    ahead.offset += cache_line_bytes;
    if (ahead.offset < ahead.run_bytes) continue;
    ahead.run = static_cast<const std::byte*>(prefetch_address(ahead.run, ahead.run_stride));
    ahead.offset = 0;
    --ahead.runs_left;
  }
}

template <class Format, Index Rows, Index Vectors>
struct Tile : Accumulators<Rows, Vectors> {
  using Accumulators<Rows, Vectors>::for_each;

  WAVETILE_INLINE void add_products(const std::byte* a, Index a_row_bytes, const float* b) {
    for_each([&](Floats& sum, Index row, Index v) {
      float step = 0;  // Copied as bytes, since it may be two bfloat16 of the caller's.
      std::memcpy(&step, a + row * a_row_bytes, sizeof step);
      sum = Format::multiply_add(Floats(step), Floats::load_aligned(b + v * lanes), sum);
    });
  }

  /// Sums the chain that starts at step `first`. It stops now and then to prefetch.
  WAVETILE_INLINE void accumulate_chain(TileJob& job, Index first, Index end,
                                        Index& c_rows_prefetched) {
    constexpr Index stop_steps = Prefetcher::stop_depth / Format::depth_step;
    constexpr Index step_bytes = sizeof(float);
    for_each([](Floats& sum, Index, Index) { sum = Floats(0.0F); });
    // C is prefetched late, so that it is still in cache when it is wanted. A short K has few
    // stops, so each takes two rows.
    const Index c_rows_per_stop =
        end < interleaved_steps<Format> ? 2 : static_cast<Index>(first >= 2);
    const Index a_row_bytes = job.a_row_bytes;
    const std::byte* a = static_cast<const std::byte*>(job.a) + first * step_bytes;
    const float* b = static_cast<const float*>(job.b) + first * tile_columns;
    for (Index left = (end - first + quad_steps - 1) / quad_steps; left > 0; left -= stop_steps) {
      prefetch_some(job.a_prefetcher);
      prefetch_some(job.b_prefetcher);
      for (Index i = 0; i < c_rows_per_stop && c_rows_prefetched < Rows; ++i) {
        const Index row = c_rows_prefetched++ * job.c_row_stride;
        WAVETILE_UNROLL
        for (Index column = 0; column < Vectors * lanes; column += line_floats)
          prefetch_l1(job.c, row + column);
        prefetch_l1(job.c, row + Vectors * lanes - 1);  // It may straddle one more line.
      }
      const float* const stop = b + min_index(left, stop_steps) * quad_steps * tile_columns;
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
                       this->values[row][v] + load<Float32>(addend + v * lanes, extent), extent);
      };
      WAVETILE_UNROLL
      for (Index v = 0; v + 1 < Vectors; ++v) add(v, FullVector{});
      add(Vectors - 1, last);
      if (row + 1 == Rows) break;
      c += c_row_stride;
      addend += addend_stride;
    }
  }
};

template <class Format, Index Rows, Index Vectors>
[[gnu::flatten]] void multiply_sized_tile(TileJob& job) {
  const Index steps = steps_in<Format>(job.depth);
  Tile<Format, Rows, Vectors> tile;
  alignas(Floats) float earlier_chains[Rows][Vectors][lanes];
  Index c_rows_prefetched = 0;
  for (Index first = 0;;) {
    const Index end = interleaved_end<Format>(first, steps);
    tile.accumulate_chain(job, first, end, c_rows_prefetched);
    if (first > 0) {
      tile.for_each([&](Floats& sum, Index row, Index v) {
        sum += Floats::load_aligned(earlier_chains[row][v]);
      });
    }
    first = next_chain(first, end);
    if (first >= steps) break;
    tile.for_each(
        [&](Floats& sum, Index row, Index v) { sum.store_aligned(earlier_chains[row][v]); });
    asm("" : "+m"(earlier_chains));  // Otherwise GCC keeps some in registers, and spills others.
  }

  const Tail last{job.columns - (Vectors - 1) * lanes};
  last.count == lanes ? tile.write(job, FullVector{}) : tile.write(job, last);
}

/// Dispatches to the instance of the tile's own size, so that edges waste no arithmetic.
template <class Format, Index Rows = tile_rows, Index Vectors = tile_vectors>
void multiply_tile(TileJob& job) {
  if constexpr (Rows > 1) {
    if (job.rows < Rows) return multiply_tile<Format, Rows - 1, Vectors>(job);
  }
  if constexpr (Vectors > 1) {
    if (job.columns <= (Vectors - 1) * lanes) return multiply_tile<Format, Rows, Vectors - 1>(job);
  }
  multiply_sized_tile<Format, Rows, Vectors>(job);
}

template <class Format>
inline constexpr auto pack_a = pack<Format, Axis::columns, slice_steps>;
template <class Format>
inline constexpr auto pack_b = pack<Format, Axis::rows, tile_columns>;

inline constexpr MicroKernel float32_micro_kernel{
    .tile_rows = tile_rows,
    .tile_columns = tile_columns,
    .slice_depth = slice_steps,
    .depth_step = 1,
    .element_bytes = sizeof(float),
    .pack_a = {pack_a<Widened<Float32>>, pack_a<Widened<Float16>>, pack_a<Widened<BFloat16>>},
    .pack_b = {pack_b<Widened<Float32>>, pack_b<Widened<Float16>>, pack_b<Widened<BFloat16>>},
    .multiply = multiply_tile<Widened<Float32>>,
    .in_place_a_dtype = DType::float32,
};

/// The micro-kernel for a bfloat16 dot-product instruction.
template <class DotProduct>
inline constexpr MicroKernel paired_micro_kernel{
    .tile_rows = tile_rows,
    .tile_columns = tile_columns,
    .slice_depth = 2 * slice_steps,
    .depth_step = 2,
    .element_bytes = sizeof(std::uint16_t),
    .pack_a = {nullptr, nullptr, pack_a<Paired<DotProduct>>},
    .pack_b = {nullptr, nullptr, pack_b<Paired<DotProduct>>},
    .multiply = multiply_tile<Paired<DotProduct>>,
    .in_place_a_dtype = DType::bfloat16,
};

}  // namespace wavetile::cpu::WAVETILE_ISA
