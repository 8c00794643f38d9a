// The vector micro-kernels, which accumulate a tile of C in registers and add its bias.
#pragma once

#include "cpu/gemm/pack_kernel.h"
#include "cpu/simd/storage.h"

namespace wavetile::cpu::WAVETILE_ISA {

// Rounding errors grow with the number of terms that one accumulator adds, so a dot product is
// summed on three levels. A *chain* is 96 consecutive products. A *slice* of K has four chains, or
// eight with pairs of bfloat16. The slices are added last. For K = 4096 no term meets more than
// 96 + 3 + 11 or 96 + 7 + 6 roundings, inside the contract's 128. One chain for a whole slice would
// be at most 2% faster.
inline constexpr Index chain_depth = 96;
inline constexpr Index slice_steps = 384;

// With 2 or 4 vectors to a row, 6 rows of accumulators fill three quarters of 16 or 32 registers.
// The rest hold a row of B and an element of A.
inline constexpr Index tile_rows = 6;
inline constexpr Index tile_vectors = register_count / 8;
inline constexpr Index tile_columns = tile_vectors * lanes;

/// A tile's accumulators, which stay in registers.
template <Index Rows, Index Vectors>
struct Accumulators {
  Floats values[Rows][Vectors];

  template <class Visit>
  WAVETILE_INLINE void for_each(const Visit& visit) {
    WAVETILE_UNROLL
    for (Index row = 0; row < Rows; ++row) {
      WAVETILE_UNROLL
      for (Index v = 0; v < Vectors; ++v) visit(values[row][v], row, v);
    }
  }

  /// Sums over K, `length` at a time. `add_chain(k, end)` adds that range to the accumulators.
  template <class AddChain>
  WAVETILE_INLINE void sum_in_chains(Index depth, Index length, const AddChain& add_chain) {
    alignas(Floats) float earlier[Rows][Vectors][lanes];
    for (Index k = 0;; k += length) {
      for_each([](Floats& sum, Index, Index) { sum = Floats(0.0F); });
      add_chain(k, min_index(depth, k + length));
      if (k > 0) {
        for_each(
            [&](Floats& sum, Index row, Index v) { sum += Floats::load_aligned(earlier[row][v]); });
      }
      if (k + length >= depth) return;
      for_each([&](Floats sum, Index row, Index v) { sum.store_aligned(earlier[row][v]); });
      asm("" : "+m"(earlier));  // Otherwise GCC keeps some in registers, and spills others.
    }
  }
};

/// The lines may leave the first-level cache before their turn. Even so, asking for only the second
/// level was 3 to 15% slower on a Zen 5.
WAVETILE_INLINE void prefetch_next_lines(Lookahead& ahead) {
  const auto* first = static_cast<const std::byte*>(ahead.address);
  WAVETILE_UNROLL
  for (Index i = 0; i < Lookahead::streams; ++i) prefetch_l1(first, i * ahead.stream_bytes);
  ahead.address = prefetch_address(first, ahead.advance_bytes);
}

template <class Format, Index Rows, Index Vectors>
struct Tile : Accumulators<Rows, Vectors> {
  const std::byte* a[Rows];
  const float* b;

  template <Index Steps>
  WAVETILE_INLINE void add_steps() {
    WAVETILE_UNROLL
    for (Index step = 0; step < Steps; ++step, b += tile_columns) {
      Floats b_row[Vectors];
      WAVETILE_UNROLL
      for (Index v = 0; v < Vectors; ++v) b_row[v] = Floats::load_aligned(b + v * lanes);
      this->for_each([&](Floats& sum, Index row, Index v) {
        float element = 0;  // Copied as bytes, since it may be two bfloat16 of the caller's.
        std::memcpy(&element, a[row] + step * Index{sizeof element}, sizeof element);
        sum = Format::multiply_add(Floats(element), b_row[v], sum);
      });
    }
    WAVETILE_UNROLL
    for (Index row = 0; row < Rows; ++row) a[row] = own_register(a[row] + Steps * sizeof(float));
  }

  WAVETILE_INLINE void add_chain(Index steps, Lookahead& ahead) {
    // Only a tile of full height is run often enough to be worth unrolling.
    constexpr Index unrolled = Rows == tile_rows ? 4 : 1;
    for (; steps >= line_floats; steps -= line_floats) {
      prefetch_next_lines(ahead);
      const float* const end = b + line_floats * tile_columns;
#pragma GCC unroll 1
      while (b != end) add_steps<unrolled>();
    }
    for (; steps > 0; --steps) add_steps<1>();
  }

  /// `last` is the extent of each row's last vector.
  template <class Extent>
  WAVETILE_INLINE void write(const TileJob& job, Extent last) {
    float* c = job.c;
    const Index c_row_stride = job.c_row_stride;
    const float* addend = job.bias != nullptr ? job.bias : c;
    const Index addend_stride = job.bias != nullptr ? 0 : c_row_stride;
    this->for_each([&](Floats sum, Index row, Index v) WAVETILE_INLINE_LAMBDA {
      if (row > 0 && v == 0) {
        c = own_register(c + c_row_stride);
        addend = own_register(addend + addend_stride);
      }
      const auto add = [&](auto extent) WAVETILE_INLINE_LAMBDA {
        store<Float32>(c + v * lanes, sum + load<Float32>(addend + v * lanes, extent), extent);
      };
      v + 1 < Vectors ? add(FullVector{}) : add(last);
    });
  }
};

template <Index Rows, Index Columns>
WAVETILE_INLINE void prefetch_tile(const float* c, Index row_stride) {
  WAVETILE_UNROLL
  for (Index row = 0; row < Rows; ++row) {
    const float* const start = own_register(c + row * row_stride);
    WAVETILE_UNROLL
    for (Index column = 0; column < Columns; column += line_floats) prefetch_l1(start, column);
    prefetch_l1(start, Columns - 1);  // It may straddle one more line.
  }
}

template <class Format, Index Rows, Index Vectors>
[[gnu::flatten, gnu::noinline]] void multiply_sized_tile(const TileJob& job) {
  Tile<Format, Rows, Vectors> tile;
  tile.b = static_cast<const float*>(job.b);
  WAVETILE_UNROLL
  for (Index row = 0; row < Rows; ++row) tile.a[row] = offset_by(job.a, row * job.a_row_bytes);
  Lookahead ahead = job.lookahead;
  const Index depth = job.depth;
  tile.sum_in_chains(depth, chain_depth, [&](Index k, Index end) WAVETILE_INLINE_LAMBDA {
    // Any sooner, and B would push C out of the first-level cache again.
    if (end == depth) prefetch_tile<Rows, Vectors * lanes>(job.c, job.c_row_stride);
    tile.add_chain(steps_in<Format>(end - k), ahead);
  });
  const Tail last{job.columns - (Vectors - 1) * lanes};
  last.count == lanes ? tile.write(job, FullVector{}) : tile.write(job, last);
}

/// Dispatches to the instance of the tile's own size, so that edges waste no arithmetic.
template <class Format, Index Rows = tile_rows, Index Vectors = tile_vectors>
void multiply_tile(const TileJob& job) {
  if constexpr (Rows > 1) {
    if (job.rows < Rows) return multiply_tile<Format, Rows - 1, Vectors>(job);
  }
  if constexpr (Vectors > 1) {
    if (job.columns <= (Vectors - 1) * lanes) return multiply_tile<Format, Rows, Vectors - 1>(job);
  }
  multiply_sized_tile<Format, Rows, Vectors>(job);
}

template <class Format>
inline constexpr auto pack_b = pack_panels<Format, tile_columns>;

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
