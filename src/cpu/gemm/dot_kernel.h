// GEMV as dot products, for a B whose columns are contiguous, as a Linear layer's weight has them.
// Each column is read from end to end. A vector holds a *group* of consecutive steps of K from each
// of its rows of A, and a group's lanes are added last. With few rows, a group is a whole vector.
// With more it is a *quad* of four lanes, so that one pass over B serves more rows.
//
// Each lane sums in chains, so for K = 4096 no term meets more than 96 + 10 + 5 roundings.
#pragma once

#include "cpu/gemm/micro_kernel.h"
#include "cpu/simd/quad.h"

namespace wavetile::cpu::WAVETILE_ISA {

// The tile is the micro-kernel's, transposed. More columns would exceed the associativity of a
// first-level cache, since columns that are a power of two apart all fall in one set.
inline constexpr Index dot_columns = tile_rows;

/// A tile's columns are this far apart, so that the next tile continues each one's stream of reads
/// where it ended. With one row of A, that is up to a fifth faster on a Zen 3 than taking
/// neighbouring columns and prefetching the next tile's.
WAVETILE_INLINE Index column_spacing(const GemvJob& job) {
  return (job.columns + dot_columns - 1) / dot_columns;
}

/// A panel of A is its rows' first groups side by side, in whole vectors, then their second ones,
/// and so on.
inline constexpr Index panel_rows = tile_vectors * lanes / quad_steps;

/// It is asked of the whole of A, so that equal rows give equal bits wherever they are in it.
WAVETILE_INLINE constexpr bool takes_quads(Index rows) { return rows > tile_vectors; }

template <Index Group>
void interleave_panel(const float* rows, Index count, Index pitch, Index steps, float* panel) {
  constexpr Index vector_rows = lanes / Group;
  const Index padded_count = (count + vector_rows - 1) / vector_rows * vector_rows;
  for (Index k = 0; k < steps; k += Group) {
    for (Index row = 0; row < padded_count; ++row, panel += Group)  // Spare lanes repeat the last.
      std::memcpy(panel, rows + min_index(row, count - 1) * pitch + k, Group * sizeof(float));
  }
}

template <class Format>
void interleave_groups(const GemvJob& job, float* panels) {
  // NOLINTNEXTLINE(misc-redundant-expression): with four lanes, a quad is a whole vector.
  const auto copy = takes_quads(job.rows) ? interleave_panel<quad_steps> : interleave_panel<lanes>;
  for (Index first = 0; first < job.rows; first += panel_rows) {
    const Index rows = min_index(panel_rows, job.rows - first);
    copy(job.a + first * job.a_pitch, rows, job.a_pitch, steps_in<Format>(job.depth),
         panels + first * job.a_pitch);
  }
}

template <class Format, Index Group, Index Vectors>
struct DotTile : Accumulators<dot_columns, Vectors> {
  using Element = typename Format::Element;
  static constexpr Index group_depth = Group * Format::depth_step;
  static constexpr Index line_depth = cache_line_bytes / Index{sizeof(Element)};
  static constexpr Index line_steps = line_depth / Format::depth_step;

  const float* a;
  const Element* b[dot_columns];

  /// `group(column)` returns that column's next group, in every part of a vector.
  template <class Groups>
  WAVETILE_INLINE void add_group(const Groups& group) {
    Floats rows[Vectors];
    WAVETILE_UNROLL
    for (Index v = 0; v < Vectors; ++v) rows[v] = Floats::load_aligned(a + v * lanes);
    a += Vectors * lanes;
    this->for_each([&](Floats& sum, Index column, Index v) WAVETILE_INLINE_LAMBDA {
      sum = Format::multiply_add(rows[v], group(column), sum);
    });
  }

  WAVETILE_INLINE static Floats broadcast_group(const void* steps) {
    if constexpr (Group == lanes) return Floats::load_unaligned(static_cast<const float*>(steps));
    return broadcast_quad(steps);
  }

  /// Accumulates elements [k, end) of K.
  WAVETILE_INLINE void add_chain(Index k, Index end) {
    // Widening a quad takes as long as widening a vector, so vectors are widened into a buffer.
    constexpr bool stages = line_steps > line_floats && Group < lanes;
    alignas(Floats) float staged[dot_columns][line_steps];
    const auto stage = [&](Index step, auto extent) WAVETILE_INLINE_LAMBDA {
      const Index start = k + step * Format::depth_step;
      WAVETILE_UNROLL
      for (Index column = 0; column < dot_columns; ++column)
        Format::along(b[column] + start, end - start, extent).store_aligned(staged[column] + step);
    };
    for (; k + line_depth <= end; k += line_depth) {
      if constexpr (stages) {
        WAVETILE_UNROLL
        for (Index step = 0; step < line_steps; step += lanes) stage(step, FullVector{});
        asm("" : "+m"(staged));  // Forces broadcast loads, which are cheaper than shuffles.
      }
      if constexpr (Group < lanes) {
        // Quads take so many instructions a line that the processor does not load far enough ahead.
        WAVETILE_UNROLL
        for (const Element* column : b) prefetch_l1(column, k + 4 * line_depth);
      }
#pragma GCC unroll 4
      for (Index step = 0; step < line_steps; step += Group) {
        add_group([&](Index column) WAVETILE_INLINE_LAMBDA {
          const Element* const source = b[column] + k + step * Format::depth_step;
          if constexpr (Group == lanes) return Format::along(source, group_depth, FullVector{});
          return stages ? broadcast_quad(staged[column] + step) : broadcast_quad(source);
        });
      }
    }
    const Index steps = steps_in<Format>(end - k);
    for (Index step = 0; step < steps; step += lanes)
      stage(step, Tail{min_index(lanes, steps - step)});
    for (Index step = 0; step < steps; step += Group) {
      add_group([&](Index column)
                    WAVETILE_INLINE_LAMBDA { return broadcast_group(staged[column] + step); });
    }
  }
};

/// One panel of A from `first_row`, times at most `dot_columns` of B from `first_column`. It
/// dispatches to the instance with just enough vectors for the panel's rows.
template <class Format, Index Group, Index Vectors = tile_vectors>
[[gnu::flatten, gnu::noinline]] void multiply_dots(const GemvJob& job, Index first_row,
                                                   Index first_column) {
  constexpr Index vector_rows = lanes / Group;
  const Index rows = min_index(panel_rows, job.rows - first_row);
  if constexpr (Vectors > 1) {
    if (rows <= (Vectors - 1) * vector_rows)
      return multiply_dots<Format, Group, Vectors - 1>(job, first_row, first_column);
  }
  const Index spacing = column_spacing(job);
  DotTile<Format, Group, Vectors> tile;
  tile.a = job.a + first_row * job.a_pitch;
  WAVETILE_UNROLL
  for (Index i = 0; i < dot_columns; ++i) {  // Spare columns repeat the last.
    tile.b[i] = static_cast<const typename Format::Element*>(job.b) +
                min_index(first_column + i * spacing, job.columns - 1) * job.b_pitch;
  }
  tile.sum_in_chains(job.depth, chain_depth * Group,
                     [&](Index k, Index end) WAVETILE_INLINE_LAMBDA { tile.add_chain(k, end); });

  alignas(Floats) float sums[dot_columns][Vectors * lanes];
  tile.for_each([&](Floats sum, Index column, Index v) WAVETILE_INLINE_LAMBDA {
    if constexpr (Group == lanes)
      sums[column][v * lanes] = xsimd::reduce_add(sum);
    else
      sum_quads(sum).store_aligned(sums[column] + v * lanes);
  });
  const float* const bias = job.bias + first_column;
  for (Index row = 0; row < rows; ++row) {
    float* const results =
        job.accumulators + (first_row + row) * job.accumulator_pitch + first_column;
    WAVETILE_UNROLL
    for (Index i = 0; i < dot_columns; ++i)
      results[i * spacing] = sums[i][row * Group] + bias[i * spacing];
  }
}

/// The accumulators and the bias must have room for a tile beyond the last column.
template <class Format>
void gemv_along_columns(const GemvJob& job) {
  const auto multiply =
      // NOLINTNEXTLINE(misc-redundant-expression): with four lanes, a quad is a whole vector.
      takes_quads(job.rows) ? multiply_dots<Format, quad_steps> : multiply_dots<Format, lanes>;
  for (Index column = 0; column < column_spacing(job); ++column) {
    for (Index row = 0; row < job.rows; row += panel_rows) multiply(job, row, column);
  }
}

}  // namespace wavetile::cpu::WAVETILE_ISA
