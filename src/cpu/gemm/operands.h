// Views of the two operands of a GEMM, packed for a micro-kernel. They own no memory, and only they
// know where a packed element lies.
#pragma once

#include "cpu/dispatch.h"

namespace wavetile::cpu {

/// Rows of A, in the kernel's format.
struct PackedA {
  /// The floats from one row to the next.
  static Index pitch_for(const MicroKernel& kernel, Index depth) {
    return padded_pitch(ceil_div(depth * kernel.element_bytes, size_of(DType::float32)));
  }

  const MicroKernel& kernel;
  float* data;  ///< With AMX, it has room for whole tiles of rows.
  Index pitch;

  void fill(const MatrixSource& source, Index prefetch_distance = 0) const {
    if (source.columns == 0) return;
    kernel.pack_a[kernel_index(source.dtype)]({source, data, pitch, prefetch_distance});
  }
};

/// Copies a matrix to float32 rows that are `pitch` apart, and pads them to whole vectors.
inline void widen(const MatrixSource& source, float* rows, Index pitch) {
  kernels().gemm.float32.pack_a[kernel_index(source.dtype)]({source, rows, pitch});
}

class PackedB {
 public:
  static Index bytes_for(const MicroKernel& kernel, Index depth, Index columns) {
    return saturating_product(round_up(depth, kernel.depth_step),
                              round_up(columns, kernel.tile_columns) * kernel.element_bytes);
  }

  /// `data` holds at least `bytes_for` bytes for this `depth`.
  PackedB(const MicroKernel& kernel, std::byte* data, Index depth)
      : kernel_(kernel), data_(data), depth_(round_up(depth, kernel.depth_step)) {}

  /// k must be a multiple of the kernel's `depth_step`, and `column` the first of a panel.
  std::byte* at(Index k, Index column) const {
    return data_ + (column * depth_ + k * kernel_.tile_columns) * kernel_.element_bytes;
  }

  void fill(Index k, Index column, const MatrixSource& source, Index prefetch_distance = 0) const {
    if (source.rows == 0) return;
    kernel_.pack_b[kernel_index(source.dtype)](
        {source, at(k, column), depth_ * kernel_.tile_columns, prefetch_distance});
  }

 private:
  const MicroKernel& kernel_;
  std::byte* data_;
  Index depth_;
};

}  // namespace wavetile::cpu
