// The product of a few rows of A. Reading B is then most of the work, so B is not packed: slabs of
// it are put into form in registers, in the order that memory serves best, and the sums wait in
// cache. K is counted in the form's steps.
#pragma once

#include "cpu/gemm/tile_kernel.h"

namespace wavetile::cpu::WAVETILE_ISA {

/// Continues the chains of `Rows` rows of C from `row`, over `depth` of K from `k`, at most
/// `Depth`. `b(i, v)` is vector v of B's row k + i.
template <class Form, Index Rows, Index Depth, Index Vectors, class Slab>
WAVETILE_INLINE void add_to_rows(const ThinJob& job, Index row, Index column, Index k, Index depth,
                                 const Slab& b) {
  const float* a = job.a + row * job.a_pitch + k;
  float* sums = job.sums + row * job.sums_pitch + column;
  const auto place = [&](Index r, Index v) { return sums + r * job.sums_pitch + v * lanes; };
  Tile<Form, Rows, Vectors> chains;
  chains.for_each([&](Floats& sum, Index r, Index v) { sum = load<Float32>(place(r, v)); });
  WAVETILE_UNROLL
  for (Index i = 0; i < Depth; ++i) {
    if (i >= depth) break;
    chains.for_each([&](Floats& sum, Index r, Index v) {
      sum = Form::multiply_add(Floats(a[r * job.a_pitch + i]), b(i, v), sum);
    });
  }
  chains.for_each([&](Floats& sum, Index r, Index v) { store<Float32>(place(r, v), sum); });
}

template <class Form, Index Depth, Index Vectors, class Slab>
WAVETILE_INLINE void add_to_all_rows(const ThinJob& job, Index column, Index k, Index depth,
                                     const Slab& b) {
  // Their chains hide each other's latency, and take at most a quarter of the registers.
  constexpr Index group = register_count / 8;
  Index row = 0;
  for (; row + group <= job.rows; row += group) {
    add_to_rows<Form, group, Depth, Vectors>(job, row, column, k, depth, b);
  }
  for (; row < job.rows; ++row) add_to_rows<Form, 1, Depth, Vectors>(job, row, column, k, depth, b);
}

template <Index Count>
struct Width {};

/// For a B whose rows are contiguous: adds rows [k, k + Depth).
template <class Form, Index Depth>
WAVETILE_INLINE void add_rows(const ThinJob& job, Index k) {
  const Index step_stride = Form::depth_step * job.b_row_stride;
  const auto* b = static_cast<const typename Form::Element*>(job.b) + k * step_stride;
  const auto add = [&]<Index Vectors>(Width<Vectors>, Index column, auto extent) {
    Floats slab[Depth][Vectors];
    WAVETILE_UNROLL
    for (Index i = 0; i < Depth; ++i) {
      WAVETILE_UNROLL
      for (Index v = 0; v < Vectors; ++v) {
        const auto* values = b + i * step_stride + column + v * lanes;
        if (v * lanes * Index{sizeof(*b)} % cache_line_bytes == 0) {
          prefetch_across<Form>(values, job.b_row_stride, Depth * step_stride);
        }
        // Only a lone step can be the last, and so short of an element.
        const Index depth_left = Depth > 1 ? Form::depth_step : job.depth - k * Form::depth_step;
        slab[i][v] = Form::across(values, job.b_row_stride, depth_left, extent);
      }
    }
    add_to_all_rows<Form, Depth, Vectors>(job, column, k, Depth,
                                          [&](Index i, Index v) { return slab[i][v]; });
  };
  // Two vectors share each element of A, which halves the loads.
  Index column = 0;
  for (; column + 2 * lanes <= job.columns; column += 2 * lanes) {
    add(Width<2>{}, column, Whole{});
  }
  for_each_vector(column, job.columns,
                  [&](Index rest, auto extent) { add(Width<1>{}, rest, extent); });
}

template <class Form>
[[gnu::flatten, gnu::noinline]] void sum_rows(const ThinJob job, Index k, Index end) {
  // Half of the registers hold B. Pairs take fewer, since each row of B is a stream from memory.
  constexpr Index depth = register_count / 4 / Form::depth_step;
  const Index whole_end = lesser(end, job.depth / Form::depth_step);
  for (; k + depth <= whole_end; k += depth) add_rows<Form, depth>(job, k);
  for (; k < end; ++k) add_rows<Form, 1>(job, k);
}

/// For a B whose columns are contiguous. Transposes a square of what `read` gives for each column
/// at row k, and hands it to `add`.
template <class Form, class Read, class Add>
WAVETILE_INLINE void transpose_columns(const ThinJob& job, Index k, const Read& read,
                                       const Add& add) {
  // A few lines, since each column is a stream of its own; past its end, the next job's column.
  Index ahead = 4 * cache_line_bytes / Index{sizeof(typename Form::Element)};
  const Index start = k * Form::depth_step;
  if (start + ahead >= job.depth) ahead += job.columns * job.b_column_stride - job.depth;
  for_each_vector(0, job.columns, [&](Index column, auto width) {
    const auto* b =
        static_cast<const typename Form::Element*>(job.b) + column * job.b_column_stride + start;
    Floats square[lanes];
    WAVETILE_UNROLL
    for (Index i = 0; i < lanes; ++i) {
      // Spare lanes repeat the last column.
      const auto* values = b + lesser(i, count_of(width) - 1) * job.b_column_stride;
      prefetch_far(values, ahead);
      square[i] = read(values);
    }
    transpose(square);
    add(column, square);
  });
}

template <class Form>
[[gnu::flatten, gnu::noinline]] void sum_columns(const ThinJob job, Index k, Index end) {
  using Element = typename Form::Element;
  if constexpr (sizeof(Element) * Form::depth_step < sizeof(float)) {
    // Transposing pairs halves the shuffles, and widening them fills the latency of a lone row's
    // chain.
    for (; job.rows == 1 && k + 2 * lanes <= end; k += 2 * lanes) {
      const auto read = [](const Element* values) { return load_pairs(values); };
      transpose_columns<Form>(job, k, read, [&](Index column, const Floats* pairs) {
        add_to_rows<Form, 1, 2 * lanes, 1>(job, 0, column, k, 2 * lanes, [&](Index i, Index) {
          return i % 2 == 0 ? Form::first_of(pairs[i / 2]) : Form::second_of(pairs[i / 2]);
        });
      });
    }
  }
  for_each_vector(k, end, [&](Index next, auto depth) {
    const Index depth_left = job.depth - next * Form::depth_step;
    const auto read = [&](const Element* values) { return Form::along(values, depth_left, depth); };
    transpose_columns<Form>(job, next, read, [&](Index column, const Floats* rows) {
      add_to_all_rows<Form, lanes, 1>(job, column, next, count_of(depth),
                                      [&](Index i, Index) { return rows[i]; });
    });
  });
}

template <class Form>
void multiply_thin(const ThinJob& job) {
  const Index pitch = job.sums_pitch;
  const Index size = job.rows * pitch;
  float* const chain = job.sums;
  float* const slice = chain + size;
  float* const total = slice + size;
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
  const Index steps = steps_in<Form>(job.depth);
  for (Index k = 0; k < steps; k += chain_steps<Form>) {
    const Index end = lesser(steps, k + chain_steps<Form>);
    (job.b_column_stride == 1 ? sum_rows<Form> : sum_columns<Form>)(job, k, end);
    move_up(chain, slice);
    if (end % slice_steps == 0 || end == steps) move_up(slice, total);
  }
  with_activation(job.epilogue, [&](const auto& activate) {
    for (Index i = 0; i < size; i += lanes) {
      activate(Floats::load_aligned(total + i)).store_aligned(job.sums + i);
    }
  });
}

template <class Form>
inline constexpr ThinKernel thin_kernel{pack_whole_rows<Form>, multiply_thin<Form>};

}  // namespace wavetile::cpu::WAVETILE_ISA
