// Packing: copies an operand into panels of columns, in the format that its kernel multiplies.
#pragma once

#include "cpu/gemm/format_kernel.h"
#include "cpu/gemm/jobs.h"

namespace wavetile::cpu::WAVETILE_ISA {

enum class Axis : std::uint8_t { rows, columns };

/// Counting K in steps, step (r, c) goes to `packed[c / panel_width * panel_stride + r *
/// panel_width + c % panel_width]`. Rows are padded with zeros to whole vectors. `packed` and both
/// panel sizes are vector-aligned.
template <class Format, Axis Depth>
struct Packer {
  using Element = typename Format::Element;
  static constexpr Index row_step = Depth == Axis::rows ? Format::depth_step : 1;
  static constexpr Index column_step = Depth == Axis::columns ? Format::depth_step : 1;

  MatrixSource source;
  float* packed;
  Index panel_width;
  Index panel_stride;
  Index prefetch_distance;

  WAVETILE_INLINE Index rows() const { return (source.rows + row_step - 1) / row_step; }
  WAVETILE_INLINE Index columns() const { return (source.columns + column_step - 1) / column_step; }
  WAVETILE_INLINE Index depth_stride() const {
    return Depth == Axis::rows ? source.row_stride : source.column_stride;
  }
  WAVETILE_INLINE Index depth_left(Index row, Index column) const {
    return Depth == Axis::rows ? source.rows - row * row_step
                               : source.columns - column * column_step;
  }
  WAVETILE_INLINE const Element* at(Index row, Index column) const {
    return static_cast<const Element*>(source.data) + row * row_step * source.row_stride +
           column * column_step * source.column_stride;
  }
  WAVETILE_INLINE float* packed_column(Index column) const {
    return packed + column / panel_width * panel_stride + column % panel_width;
  }

  /// A vector that runs along the contiguous axis from `values`, which is step (row, column).
  template <Axis Contiguous, class Extent>
  WAVETILE_INLINE Floats read(const Element* values, Index row, Index column, Extent extent) const {
    if constexpr (Contiguous == Depth) {
      prefetch_l2(values, prefetch_distance);
      return Format::along(values, depth_left(row, column), extent);
    } else {
      prefetch_across<Format>(values, depth_stride(), prefetch_distance);
      return Format::across(values, depth_stride(), depth_left(row, column), extent);
    }
  }
};

/// Packs a source whose rows are contiguous. It follows them across all panels, so that reads stay
/// sequential.
template <class Job>
void pack_rows(const Job job) {
  for (Index row = 0; row < job.rows(); ++row) {
    const auto* values = job.at(row, 0);
    float* panel = job.packed + row * job.panel_width;
    for (Index start = 0; start < job.columns(); start += job.panel_width) {
      for_each_vector(0, min_index(job.panel_width, job.columns() - start),
                      [&](Index i, auto extent) {
                        job.template read<Axis::columns>(values + (start + i) * Job::column_step,
                                                         row, start + i, extent)
                            .store_aligned(panel + i);
                      });
      panel += job.panel_stride;
    }
  }
}

/// Transposes a square of one vector a side in registers. Spare lanes are zero.
template <class Job, class Height, class Width>
WAVETILE_INLINE void pack_square(const Job& job, Index row, Index column, float* packed,
                                 Height height, Width width) {
  const auto* values = job.at(row, column);
  Floats square[lanes];
  WAVETILE_UNROLL
  for (Index i = 0; i < lanes; ++i) {
    square[i] = i < count_of(width) ? job.template read<Axis::rows>(values, row, column + i, height)
                                    : Floats(0.0F);
    if (i + 1 < count_of(width)) values += Job::column_step * job.source.column_stride;
  }
  transpose(square);
  WAVETILE_UNROLL
  for (Index i = 0; i < lanes; ++i) {
    if (i < count_of(height)) square[i].store_aligned(packed + i * job.panel_width);
  }
}

/// Packs a source whose columns are contiguous, transposing in registers.
template <class Job>
[[gnu::flatten, gnu::noinline]] void pack_columns(const Job job) {
  for_each_vector(0, job.columns(), [&](Index column, auto width) {
    float* packed = job.packed_column(column);
    for_each_vector(0, job.rows(), [&](Index row, auto height) {
      pack_square(job, row, column, packed + row * job.panel_width, height, width);
    });
  });
}

template <class Format, Axis Depth>
void pack_scattered(const Packer<Format, Depth> job) {
  constexpr Index step = Format::depth_step;
  for (Index column = 0; column < job.columns(); column += lanes) {
    float* packed = job.packed_column(column);
    const Index columns = min_index(lanes, job.columns() - column);
    for (Index row = 0; row < job.rows(); ++row) {
      typename Format::Element gathered[lanes * step] = {};
      for (Index i = 0; i < columns; ++i) {
        for (Index k = 0; k < step && k < job.depth_left(row, column + i); ++k) {
          gathered[i * step + k] = job.at(row, column + i)[k * job.depth_stride()];
        }
      }
      Format::along(gathered, lanes * step, FullVector{})
          .store_aligned(packed + row * job.panel_width);
    }
  }
}

template <class Format, Axis Depth>
void pack(const PackJob& job, Index panel_width, Index panel_stride) {
  // With one element to a step the axes are alike, so one instance serves both operands.
  const Packer<Format, Format::depth_step == 1 ? Axis::rows : Depth> packer{
      job.source, static_cast<float*>(job.packed), panel_width, panel_stride,
      job.prefetch_distance};
  if (job.source.column_stride == 1) {
    pack_rows(packer);
  } else if (job.source.row_stride == 1) {
    pack_columns(packer);
  } else {
    pack_scattered(packer);
  }
}

template <class Format, Index Width>
void pack_panels(const PackJob& job) {
  pack<Format, Axis::rows>(job, Width, job.packed_stride / Format::depth_step);
}

/// A is a single panel, whose rows are `packed_stride` steps apart.
template <class Format>
void pack_a(const PackJob& job) {
  pack<Format, Axis::columns>(job, job.packed_stride, 0);
}

}  // namespace wavetile::cpu::WAVETILE_ISA
