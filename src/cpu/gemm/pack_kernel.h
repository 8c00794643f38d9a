// Widens a matrix to float32, in panels of columns.
#pragma once

#include "cpu/gemm/jobs.h"
#include "cpu/simd/storage.h"

namespace wavetile::cpu::WAVETILE_ISA {

/// Element (r, c) goes to `packed[c / panel_width * panel_stride + r * panel_width + c %
/// panel_width]`. Rows are padded with zeros to whole vectors. `packed` and both panel sizes are
/// vector-aligned.
struct PanelJob : MatrixSource {
  float* packed;
  Index panel_width;
  Index panel_stride;
  Index prefetch_distance;
};

/// For rows that are contiguous. It follows them across all panels, so that reads stay sequential.
template <class Type>
void pack_rows(PanelJob job) {
  const auto* source = static_cast<const typename Type::Element*>(job.data);
  for (Index row = 0; row < job.rows; ++row) {
    const auto* values = source + row * job.row_stride;
    float* panel = job.packed + row * job.panel_width;
    for (Index start = 0; start < job.columns; start += job.panel_width) {
      for_each_vector(0, lesser(job.panel_width, job.columns - start), [&](Index i, auto extent) {
        prefetch_far(values + start + i, job.prefetch_distance);
        load<Type>(values + start + i, extent).store_aligned(panel + i);
      });
      panel += job.panel_stride;
    }
  }
}

WAVETILE_INLINE float* packed_column(const PanelJob& job, Index column) {
  return job.packed + column / job.panel_width * job.panel_stride + column % job.panel_width;
}

/// Transposes a square of one vector a side in registers. Spare lanes are zero.
template <class Type, class Height, class Width>
WAVETILE_INLINE void pack_square(const PanelJob& job, const typename Type::Element* values,
                                 float* packed, Height height, Width width) {
  Floats square[lanes];
  WAVETILE_UNROLL
  for (Index i = 0; i < lanes; ++i, values += i < count_of(width) ? job.column_stride : 0) {
    prefetch_far(values, job.prefetch_distance);
    square[i] = i < count_of(width) ? load<Type>(values, height) : Floats(0.0F);
  }
  transpose(square);
  WAVETILE_UNROLL
  for (Index i = 0; i < lanes; ++i) {
    if (i < count_of(height)) square[i].store_aligned(packed + i * job.panel_width);
  }
}

/// For columns that are contiguous.
template <class Type>
[[gnu::flatten, gnu::noinline]] void pack_columns(PanelJob job) {
  const auto* source = static_cast<const typename Type::Element*>(job.data);
  for_each_vector(0, job.columns, [&](Index column, auto width) {
    float* packed = packed_column(job, column);
    for_each_vector(0, job.rows, [&](Index row, auto height) {
      pack_square<Type>(job, source + column * job.column_stride + row,
                        packed + row * job.panel_width, height, width);
    });
  });
}

template <class Type>
void pack_scattered(PanelJob job) {
  const auto* source = static_cast<const typename Type::Element*>(job.data);
  for (Index column = 0; column < job.columns; column += lanes) {
    float* packed = packed_column(job, column);
    const Index columns = lesser(lanes, job.columns - column);
    for (Index row = 0; row < job.rows; ++row) {
      typename Type::Element gathered[lanes] = {};
      for (Index i = 0; i < columns; ++i) {
        gathered[i] = source[row * job.row_stride + (column + i) * job.column_stride];
      }
      load<Type>(gathered).store_aligned(packed + row * job.panel_width);
    }
  }
}

template <class Type>
void pack_panels(const PackJob& job, Index panel_width, Index panel_stride) {
  const PanelJob panels{job.source, static_cast<float*>(job.packed), panel_width, panel_stride,
                        job.prefetch_distance};
  if (panels.column_stride == 1) {
    pack_rows<Type>(panels);
  } else if (panels.row_stride == 1) {
    pack_columns<Type>(panels);
  } else {
    pack_scattered<Type>(panels);
  }
}

template <class Type, Index PanelWidth>
void pack(const PackJob& job) {
  pack_panels<Type>(job, PanelWidth, job.packed_stride);
}

template <class Type>
void widen_rows(const PackJob& job) {
  pack_panels<Type>(job, job.packed_stride, 0);
}

}  // namespace wavetile::cpu::WAVETILE_ISA
