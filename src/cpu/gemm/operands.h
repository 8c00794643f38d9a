// Views of the two operands of a GEMM, packed for a micro-kernel. They own no memory, and only they
// know where a packed element lies.
#pragma once

#include "cpu/gemm/jobs.h"

namespace wavetile::cpu {

class PackedA {
 public:
  static Index bytes_for(const MicroKernel& kernel, Index rows, Index depth) {
    return saturating_product(round_up(rows, kernel.tile_rows),
                              round_up(depth, kernel.slice_depth) * kernel.element_bytes);
  }

  /// `data` holds at least `bytes_for` bytes for this many `rows`.
  PackedA(const MicroKernel& kernel, std::byte* data, Index rows)
      : kernel_(kernel), data_(data), rows_(round_up(rows, kernel.tile_rows)) {}

  /// `row` must be the first of a tile, and k the first of a slice. With `GemmKernels::float32`,
  /// they may be any row and any multiple of `line_floats`.
  std::byte* at(Index row, Index k) const {
    const Index within = k % kernel_.slice_depth;
    return data_ + ((k - within) * rows_ + within) * kernel_.element_bytes + row * row_bytes();
  }
  Index row_bytes() const { return kernel_.slice_depth * kernel_.element_bytes; }

  /// Packs `source` from column k on. Unless k is the first of a slice, `source` must end within
  /// that slice.
  void fill(Index k, const MatrixSource& source, Index prefetch_distance = 0) const {
    if (source.columns == 0) return;
    kernel_.pack_a[kernel_index(source.dtype)](
        {source, at(0, k), rows_ * kernel_.slice_depth, prefetch_distance});
  }

 private:
  const MicroKernel& kernel_;
  std::byte* data_;
  Index rows_;
};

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
