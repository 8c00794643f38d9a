// The product of a few rows of A. Reading B is then most of the work, so B is not packed: slabs of
// it are widened in registers, in the order that memory serves best, and the sums wait in cache.
#pragma once

#include "cpu/kernels/matmul_tile.h"

namespace wavetile::cpu::WAVETILE_ISA {

/// `Depth` rows of B, `Vectors` wide.
template <Index Depth, Index Vectors>
struct Slab {
  Floats b[Vectors][Depth];

  /// Continues the chains in `sums` with the first `depth` rows.
  WAVETILE_INLINE void add_to(float* sums, const ThinJob& job, Index k, Index depth = Depth) const {
    for (Index row = 0; row < job.rows; ++row, sums += job.sums_pitch) {
      const float* a = job.a + row * job.a_pitch + k;
      Floats chains[Vectors];
      WAVETILE_UNROLL
      for (Index v = 0; v < Vectors; ++v) chains[v] = Floats::load_aligned(sums + v * lanes);
      WAVETILE_UNROLL
      for (Index i = 0; i < Depth; ++i) {
        if (i >= depth) break;
        WAVETILE_UNROLL
        for (Index v = 0; v < Vectors; ++v)
          chains[v] = xsimd::fma(Floats(a[i]), b[v][i], chains[v]);
      }
      WAVETILE_UNROLL
      for (Index v = 0; v < Vectors; ++v) chains[v].store_aligned(sums + v * lanes);
    }
  }
};

/// For a B whose rows are contiguous: adds rows [k, k + Depth).
template <class Type, Index Depth>
WAVETILE_INLINE void add_rows(const ThinJob& job, Index k) {
  const auto* b = static_cast<const typename Type::Element*>(job.b) + k * job.b_row_stride;
  const auto add = [&]<Index Vectors>(Slab<Depth, Vectors> slab, Index column, auto extent) {
    WAVETILE_UNROLL
    for (Index i = 0; i < Depth; ++i) {
      WAVETILE_UNROLL
      for (Index v = 0; v < Vectors; ++v) {
        const auto* values = b + i * job.b_row_stride + column + v * lanes;
        if (v * lanes * Index{sizeof(*b)} % cache_line_bytes == 0) {
          prefetch_far(values, Depth * job.b_row_stride);
        }
        slab.b[v][i] = load<Type>(values, extent);
      }
    }
    slab.add_to(job.sums + column, job, k);
  };
  // Two vectors share each element of A, which halves the loads.
  Index column = 0;
  for (; column + 2 * lanes <= job.columns; column += 2 * lanes) {
    add(Slab<Depth, 2>{}, column, Whole{});
  }
  for_each_vector(column, job.columns,
                  [&](Index rest, auto extent) { add(Slab<Depth, 1>{}, rest, extent); });
}

WAVETILE_INLINE Index count_of(Whole /*extent*/) { return lanes; }
WAVETILE_INLINE Index count_of(Part part) { return part.count; }

/// For a B whose columns are contiguous: adds up to a vector's worth of rows from k.
template <class Type, class Extent>
WAVETILE_INLINE void add_columns(const ThinJob& job, Index k, Extent depth) {
  // A few lines, since each column of the task is a stream of its own.
  constexpr Index ahead = 4 * cache_line_bytes / Index{sizeof(typename Type::Element)};
  for_each_vector(0, job.columns, [&](Index column, auto width) {
    const auto* b =
        static_cast<const typename Type::Element*>(job.b) + column * job.b_column_stride + k;
    Slab<lanes, 1> slab;
    WAVETILE_UNROLL
    for (Index i = 0; i < lanes; ++i) {
      // Spare lanes repeat the last column.
      const auto* values = b + lesser(i, count_of(width) - 1) * job.b_column_stride;
      prefetch_far(values, ahead);
      slab.b[0][i] = load<Type>(values, depth);
    }
    transpose(slab.b[0]);
    slab.add_to(job.sums + column, job, k, count_of(depth));
  });
}

template <class Type>
[[gnu::flatten]] void sum_thin_chain(const ThinJob job, Index k, Index end) {
  if (job.b_column_stride != 1) {
    for_each_vector(k, end, [&](Index next, auto depth) { add_columns<Type>(job, next, depth); });
    return;
  }
  constexpr Index depth = register_count / 4;  // Half of the registers hold B.
  for (; k + depth <= end; k += depth) add_rows<Type, depth>(job, k);
  for (; k < end; ++k) add_rows<Type, 1>(job, k);
}

template <class Type>
void multiply_thin(const ThinJob& job) {
  const Index pitch = job.sums_pitch;
  const Index size = job.rows * pitch;
  float* const chain = job.sums;
  float* const block = chain + size;
  float* const total = block + size;
  const auto move_up = [size](float* from, float* to) {
    for (Index i = 0; i < size; i += lanes) {
      (Floats::load_aligned(from + i) + Floats::load_aligned(to + i)).store_aligned(to + i);
      Floats(0.0F).store_aligned(from + i);
    }
  };

  std::memset(chain, 0, static_cast<std::size_t>(2 * size) * sizeof(float));
  for (Index row = 0; row < job.rows; ++row) {
    std::memcpy(total + row * pitch, job.epilogue.bias,
                static_cast<std::size_t>(pitch) * sizeof(float));
  }
  for (Index k = 0; k < job.depth; k += chain_depth) {
    const Index end = lesser(job.depth, k + chain_depth);
    sum_thin_chain<Type>(job, k, end);
    move_up(chain, block);
    if (end % block_depth == 0 || end == job.depth) move_up(block, total);
  }
  with_activation(job.epilogue, [&](const auto& activate) {
    for (Index i = 0; i < size; i += lanes) {
      activate(Floats::load_aligned(total + i)).store_aligned(job.sums + i);
    }
  });
}

}  // namespace wavetile::cpu::WAVETILE_ISA
