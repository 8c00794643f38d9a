// GEMV as dot products, for a B whose columns are contiguous, as a Linear layer's weight has them.
// Each column is read from end to end, a quad at a time. Four lanes hold the four interleaved
// accumulators of one element of C, so a vector has room for several rows.
#pragma once

#include "cpu/gemm/micro_kernel.h"

namespace wavetile::cpu::WAVETILE_ISA {

inline constexpr Index vector_rows = lanes / quad_steps;
/// A panel of A is its rows' first quads side by side, in whole vectors, then their second ones,
/// and so on.
inline constexpr Index panel_rows = tile_vectors * vector_rows;
// The tile is the micro-kernel's, transposed. More columns would exceed the associativity of a
// first-level cache, since columns that are a power of two apart all fall in one set.
inline constexpr Index dot_columns = tile_rows;

// Up to this many rows use 128-bit vectors. They would leave a wide vector mostly idle, and a
// processor runs narrow ones at a higher rate.
inline constexpr Index max_rows_in_quads = 2;

WAVETILE_INLINE constexpr Index vectors_for(Index rows) {
  return (rows + vector_rows - 1) / vector_rows;
}

template <class Format>
void interleave_quads(const GemvJob& job, float* quads) {
  constexpr std::size_t quad_bytes = quad_steps * sizeof(float);
  const Index steps = steps_in<Format>(job.depth);
  for (Index first = 0; first < job.rows; first += panel_rows) {
    const Index rows = min_index(panel_rows, job.rows - first);
    const Index padded_rows = rows <= max_rows_in_quads ? rows : vectors_for(rows) * vector_rows;
    const float* const panel = job.a + first * job.a_pitch;
    float* next = quads + first * job.a_pitch;
    for (Index k = 0; k < steps; k += quad_steps) {
      // Spare lanes repeat the last row.
      for (Index row = 0; row < padded_rows; ++row, next += quad_steps) {
        std::memcpy(next, panel + min_index(row, rows - 1) * job.a_pitch + k, quad_bytes);
      }
    }
  }
}

template <class Format, Index Vectors, class Vector>
struct DotTile : Accumulators<dot_columns, Vectors, Vector> {
  static constexpr Index width = Vector::size;
  using Element = typename Format::Element;
  static constexpr Index quad_elements = quad_steps * Format::depth_step;
  /// The vectors that are left once each element's four accumulators are added up. Lane 4r + i of
  /// the nth then has row r of the tile's vector 4n + i.
  static constexpr Index folded_vectors = (dot_columns * Vectors + quad_steps - 1) / quad_steps;

  /// `b(column)` returns that column's next quad, broadcast to a vector.
  template <class Quads>
  WAVETILE_INLINE void add_quad(const float* a, const Quads& b) {
    this->for_each([&](Vector& sum, Index column, Index v) {
      sum = Format::multiply_add(Vector::load_aligned(a + v * width), b(column), sum);
    });
  }

  /// Accumulates elements [k, end) of K. For each cache line that it reads, it prefetches the one
  /// `ahead` elements on.
  WAVETILE_INLINE void accumulate_interleaved(const float* panel,
                                              const Element* const (&b)[dot_columns], Index k,
                                              Index end, Index ahead) {
    constexpr Index line = cache_line_bytes / Index{sizeof(Element)};
    constexpr Index line_steps = line / Format::depth_step;
    constexpr bool stages = line_steps > line_floats && width > quad_steps;
    this->for_each([](Vector& sum, Index, Index) { sum = Vector(0.0F); });
    const float* a = panel + k / quad_elements * Vectors * width;
    alignas(Floats) float staged[dot_columns][line_steps];
    const auto stage = [&](Index step, auto extent) {
      const Index start = k + step * Format::depth_step;
      WAVETILE_UNROLL
      for (Index column = 0; column < dot_columns; ++column) {
        Format::along(b[column] + start, end - start, extent).store_aligned(staged[column] + step);
      }
    };
    for (; k + line <= end; k += line) {
      WAVETILE_UNROLL
      for (const Element* column : b) prefetch_l2(column, k + ahead);
      if constexpr (stages) {
        // Whole vectors are widened into a buffer first, since widening a quad takes just as long.
        WAVETILE_UNROLL
        for (Index step = 0; step < line_steps; step += lanes) stage(step, FullVector{});
        asm("" : "+m"(staged));  // Forces broadcast loads, which are cheaper than shuffles.
      }
#pragma GCC unroll 4
      for (Index step = 0; step < line_steps; step += quad_steps, a += Vectors * width) {
        add_quad(a, [&](Index column) {
          const Element* source = b[column] + k + step * Format::depth_step;
          if constexpr (width == quad_steps) {
            return Format::quad(source);
          } else {
            return stages ? broadcast_quad<Vector>(staged[column] + step)
                          : broadcast_quad<Vector>(source);
          }
        });
      }
    }
    const Index steps = steps_in<Format>(end - k);
    for (Index step = 0; step < steps; step += lanes)
      stage(step, Tail{min_index(lanes, steps - step)});
    for (Index step = 0; step < steps; step += quad_steps, a += Vectors * width) {
      add_quad(a, [&](Index column) { return broadcast_quad<Vector>(staged[column] + step); });
    }
  }

  WAVETILE_INLINE void add_chains_to(float (&slice)[folded_vectors][width]) const {
    WAVETILE_UNROLL
    for (Index n = 0; n < folded_vectors; ++n) {
      Vector chains[quad_steps];
      WAVETILE_UNROLL
      for (Index i = 0; i < quad_steps; ++i) {
        const Index index = min_index(n * quad_steps + i, dot_columns * Vectors - 1);
        chains[i] = this->values[index / Vectors][index % Vectors];
      }
      transpose_quads(chains);
      (Vector::load_aligned(slice[n]) + chains[0] + chains[1] + chains[2] + chains[3])
          .store_aligned(slice[n]);
    }
  }
};

/// One panel of A from `first_row`, times at most `dot_columns` of B from `first_column`.
template <class Format, Index Vectors, class Vector>
[[gnu::flatten, gnu::noinline]] void multiply_dots(const GemvJob& job, Index first_row,
                                                   Index first_column) {
  using Dots = DotTile<Format, Vectors, Vector>;
  constexpr Index rows_to_vector = Dots::width / quad_steps;
  constexpr Index interleaved_depth = interleaved_steps<Format> * Format::depth_step;
  const Index rows = min_index(panel_rows, job.rows - first_row);
  const Index columns = min_index(dot_columns, job.columns - first_column);
  const typename Format::Element* b[dot_columns];
  WAVETILE_UNROLL
  for (Index i = 0; i < dot_columns; ++i) {
    // Spare columns repeat the last.
    b[i] = static_cast<const typename Format::Element*>(job.b) +
           (first_column + min_index(i, columns - 1)) * job.b_pitch;
  }
  alignas(Floats) float slice[Dots::folded_vectors][Dots::width] = {};
  alignas(Floats) float total[Dots::folded_vectors][Dots::width];
  const auto folded = [&](Index row, Index column) -> float& {
    const Index index = column * Vectors + row / rows_to_vector;
    return total[index / quad_steps][row % rows_to_vector * quad_steps + index % quad_steps];
  };
  WAVETILE_UNROLL
  for (Index n = 0; n < Dots::folded_vectors; ++n) {
    float biases[quad_steps];
    WAVETILE_UNROLL
    for (Index i = 0; i < quad_steps; ++i)
      biases[i] = job.bias[first_column + (n * quad_steps + i) / Vectors];
    broadcast_quad<Vector>(biases).store_aligned(total[n]);
  }

  const Index depth = job.depth;
  const Index ahead = job.prefetches_columns ? dot_columns * job.b_pitch : 0;  // The next tile's.
  for (Index k = 0; k < depth; k += interleaved_depth) {
    const Index end = min_index(depth, k + interleaved_depth);
    Dots dots;
    dots.accumulate_interleaved(job.a + first_row * job.a_pitch, b, k, end, ahead);
    dots.add_chains_to(slice);
    if (end % (slice_steps * Format::depth_step) != 0 && end < depth) continue;
    WAVETILE_UNROLL
    for (Index n = 0; n < Dots::folded_vectors; ++n) {
      (Vector::load_aligned(slice[n]) + Vector::load_aligned(total[n])).store_aligned(total[n]);
      Vector(0.0F).store_aligned(slice[n]);
    }
  }
  for (Index row = 0; row < rows; ++row) {
    float* const accumulators =
        job.accumulators + (first_row + row) * job.accumulator_pitch + first_column;
    WAVETILE_UNROLL
    for (Index column = 0; column < dot_columns; ++column)
      accumulators[column] = folded(row, column);
  }
}

/// Dispatches to the instance with just enough vectors for the panel's rows.
template <class Format, Index Vectors, class Vector>
WAVETILE_INLINE void multiply_panel(const GemvJob& job, Index row, Index column) {
  if constexpr (Vectors > 1) {
    if ((job.rows - row) * quad_steps <= (Vectors - 1) * Index{Vector::size})
      return multiply_panel<Format, Vectors - 1, Vector>(job, row, column);
  }
  multiply_dots<Format, Vectors, Vector>(job, row, column);
}

/// The accumulators and the bias must have room for a tile and a quad beyond the last column.
template <class Format>
void gemv_along_columns(const GemvJob& job) {
  for (Index column = 0; column < job.columns; column += dot_columns) {
    for (Index row = 0; row < job.rows; row += panel_rows) {
      job.rows - row <= max_rows_in_quads
          ? multiply_panel<Format, max_rows_in_quads, Quad>(job, row, column)
          : multiply_panel<Format, tile_vectors, Floats>(job, row, column);
    }
  }
}

}  // namespace wavetile::cpu::WAVETILE_ISA
