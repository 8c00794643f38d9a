// GEMV in the axpy form, for a B whose rows are contiguous. It reads a *slab* at a time: a few rows
// of B that all belong to one chain. The accumulators stay in cache, and K is counted in the
// format's steps.
#pragma once

#include "cpu/gemm/micro_kernel.h"

namespace wavetile::cpu::WAVETILE_ISA {

/// Continues the chain of `Rows` rows of C from `row`, with the slab that starts at step k.
template <class Format, Index Rows, Index Depth, Index Vectors>
WAVETILE_INLINE void add_to_rows(const GemvJob& job, Index row, Index column, Index k,
                                 const Floats (&slab)[Depth][Vectors]) {
  const float* a = job.a + row * job.a_pitch + k;
  float* accumulators = job.accumulators + row * job.accumulator_pitch + column;
  const auto address = [&](Index r, Index v) {
    return accumulators + r * job.accumulator_pitch + v * lanes;
  };
  Accumulators<Rows, Vectors> chains;
  chains.for_each([&](Floats& sum, Index r, Index v) { sum = load<Float32>(address(r, v)); });
  WAVETILE_UNROLL
  for (Index i = 0; i < Depth; ++i) {
    chains.for_each([&](Floats& sum, Index r, Index v) {
      sum = Format::multiply_add(Floats(a[r * job.a_pitch + i]), slab[i][v], sum);
    });
  }
  chains.for_each([&](Floats& sum, Index r, Index v) { store<Float32>(address(r, v), sum); });
}

template <Index Count>
struct Width {};

/// Adds `Depth` steps of a chain, from k on, and prefetches as many after those.
template <class Format, Index Depth>
WAVETILE_INLINE void add_slab(const GemvJob& job, Index k) {
  // The rows that go together. Their accumulators hide each other's latency, and take at most a
  // quarter of the registers.
  constexpr Index group = register_count / 8;
  const Index step_stride = Format::depth_step * job.b_pitch;
  const auto* b = static_cast<const typename Format::Element*>(job.b) + k * step_stride;
  const auto add = [&]<Index Vectors>(Width<Vectors>, Index column, auto extent) {
    Floats slab[Depth][Vectors];
    WAVETILE_UNROLL
    for (Index i = 0; i < Depth; ++i) {
      WAVETILE_UNROLL
      for (Index v = 0; v < Vectors; ++v) {
        const auto* values = b + i * step_stride + column + v * lanes;
        if (v * lanes * Index{sizeof(*b)} % cache_line_bytes == 0) {
          prefetch_across<Format>(values, job.b_pitch, Depth * step_stride);
        }
        // The last step of an odd K lacks an element, and it is only ever in a slab of one step.
        const Index depth_left =
            Depth > 1 ? Format::depth_step : job.depth - k * Format::depth_step;
        slab[i][v] = Format::across(values, job.b_pitch, depth_left, extent);
      }
    }
    Index row = 0;
    for (; row + group <= job.rows; row += group)
      add_to_rows<Format, group>(job, row, column, k, slab);
    for (; row < job.rows; ++row) add_to_rows<Format, 1>(job, row, column, k, slab);
  };
  // Two vectors share each element of A, which halves the loads.
  Index column = 0;
  for (; column + 2 * lanes <= job.columns; column += 2 * lanes) {
    add(Width<2>{}, column, FullVector{});
  }
  for_each_vector(column, job.columns,
                  [&](Index rest, auto extent) { add(Width<1>{}, rest, extent); });
}

template <class Format>
[[gnu::flatten, gnu::noinline]] void add_chain(const GemvJob job, Index first, Index end) {
  // Half of the registers hold B. Pairs take fewer, since each row of B is a stream from memory.
  constexpr Index depth = register_count / 4 / Format::depth_step;
  const Index whole_end = min_index(end, job.depth / Format::depth_step);
  Index k = first;
  for (; k + depth <= whole_end; k += depth) add_slab<Format, depth>(job, k);
  for (; k < end; ++k) add_slab<Format, 1>(job, k);
}

template <class Format>
void gemv_along_rows(const GemvJob& job) {
  const Index pitch = job.accumulator_pitch;
  const Index size = job.rows * pitch;
  float* const chain = job.accumulators;
  float* const slice = chain + size;
  float* const total = slice + size;
  const auto add_and_clear = [size](float* from, float* to) {
    for (Index i = 0; i < size; i += lanes) {
      (Floats::load_aligned(from + i) + Floats::load_aligned(to + i)).store_aligned(to + i);
      Floats(0.0F).store_aligned(from + i);
    }
  };
  const auto bytes = [](Index floats) { return static_cast<std::size_t>(floats) * sizeof(float); };

  std::memset(chain, 0, bytes(2 * size));
  for (Index row = 0; row < job.rows; ++row)
    std::memcpy(total + row * pitch, job.bias, bytes(pitch));
  constexpr Index chain_steps = chain_depth / Format::depth_step;
  const Index steps = steps_in<Format>(job.depth);
  for (Index first = 0; first < steps; first += chain_steps) {
    const Index end = min_index(steps, first + chain_steps);
    add_chain<Format>(job, first, end);
    add_and_clear(chain, slice);
    if (end % slice_steps == 0 || end == steps) add_and_clear(slice, total);
  }
  std::memcpy(job.accumulators, total, bytes(size));
}

}  // namespace wavetile::cpu::WAVETILE_ISA
