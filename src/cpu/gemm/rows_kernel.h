// A few rows of A times a B whose rows are contiguous. A slab of those rows, all of one chain, is
// read at a time, and the sums wait in cache. K is counted in the form's steps.
#pragma once

#include "cpu/gemm/tile_kernel.h"

namespace wavetile::cpu::WAVETILE_ISA {

/// Continues the chain of `Rows` rows of C from `row`, with the slab that starts at step k.
template <class Form, Index Rows, Index Depth, Index Vectors>
WAVETILE_INLINE void add_to_rows(const ThinJob& job, Index row, Index column, Index k,
                                 const Floats (&slab)[Depth][Vectors]) {
  const float* a = job.a + row * job.a_pitch + k;
  float* sums = job.sums + row * job.sums_pitch + column;
  const auto place = [&](Index r, Index v) { return sums + r * job.sums_pitch + v * lanes; };
  Registers<Rows, Vectors> chains;
  chains.for_each([&](Floats& sum, Index r, Index v) { sum = load<Float32>(place(r, v)); });
  WAVETILE_UNROLL
  for (Index i = 0; i < Depth; ++i) {
    chains.for_each([&](Floats& sum, Index r, Index v) {
      sum = Form::multiply_add(Floats(a[r * job.a_pitch + i * quad_steps]), slab[i][v], sum);
    });
  }
  chains.for_each([&](Floats& sum, Index r, Index v) { store<Float32>(place(r, v), sum); });
}

template <Index Count>
struct Width {};

/// Adds `Depth` steps of a chain, from k on. `ahead` is the steps from there to the next slab.
template <class Form, Index Depth>
WAVETILE_INLINE void add_slab(const ThinJob& job, Index k, Index ahead) {
  // Their chains hide each other's latency, and take at most a quarter of the registers.
  constexpr Index group = register_count / 8;
  const Index step_stride = Form::depth_step * job.b_pitch;
  const auto* b = static_cast<const typename Form::Element*>(job.b) + k * step_stride;
  const auto add = [&]<Index Vectors>(Width<Vectors>, Index column, auto extent) {
    Floats slab[Depth][Vectors];
    WAVETILE_UNROLL
    for (Index i = 0; i < Depth; ++i) {
      WAVETILE_UNROLL
      for (Index v = 0; v < Vectors; ++v) {
        const auto* values = b + i * quad_steps * step_stride + column + v * lanes;
        if (v * lanes * Index{sizeof(*b)} % cache_line_bytes == 0) {
          prefetch_across<Form>(values, job.b_pitch, ahead * step_stride);
        }
        // Only a lone step can be the last, and so short of an element.
        const Index depth_left = Depth > 1 ? Form::depth_step : job.depth - k * Form::depth_step;
        slab[i][v] = Form::across(values, job.b_pitch, depth_left, extent);
      }
    }
    Index row = 0;
    for (; row + group <= job.rows; row += group)
      add_to_rows<Form, group>(job, row, column, k, slab);
    for (; row < job.rows; ++row) add_to_rows<Form, 1>(job, row, column, k, slab);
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
[[gnu::flatten, gnu::noinline]] void add_chain(const ThinJob job, Index first, Index end) {
  // Half of the registers hold B. Pairs take fewer, since each row of B is a stream from memory.
  constexpr Index depth = register_count / 4 / Form::depth_step;
  constexpr Index span = depth * quad_steps;
  const Index whole_end = lesser(end, job.depth / Form::depth_step);
  Index k = first;
  for (; k + span - quad_steps < whole_end; k += span) {
    add_slab<Form, depth>(job, k, k + span < end ? span : next_chain(first, end) - k);
  }
  for (; k < end; k += quad_steps) add_slab<Form, 1>(job, k, quad_steps);
}

template <class Form>
void multiply_along_rows(const ThinJob& job) {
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
  const auto bytes = [](Index floats) { return static_cast<std::size_t>(floats) * sizeof(float); };

  std::memset(chain, 0, bytes(2 * size));
  for (Index row = 0; row < job.rows; ++row)
    std::memcpy(total + row * pitch, job.bias, bytes(pitch));
  const Index steps = steps_in<Form>(job.depth);
  for (Index first = 0; first < steps;) {
    const Index end = braid_end<Form>(first, steps);
    add_chain<Form>(job, first, end);
    move_up(chain, slice);
    first = next_chain(first, end);
    if (first % slice_steps == 0 || first == steps) move_up(slice, total);
  }
  std::memcpy(job.sums, total, bytes(size));
}

}  // namespace wavetile::cpu::WAVETILE_ISA
