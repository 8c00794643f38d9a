// Matrix products on the calling thread, of factors that are packed once and used many times.
#pragma once

#include "cpu/kernel_table.h"

namespace wavetile::cpu {

/// A matrix of any float type, with strides in elements.
struct MatrixSource {
  const void* data;
  DType dtype;
  Index rows;
  Index columns;
  Index row_stride;
  Index column_stride;

  MatrixSource transposed() const {
    return {data, dtype, columns, rows, column_stride, row_stride};
  }
};

/// The left factor, in slices of `block_depth` columns. It owns no memory.
struct LeftFactor {
  float* data;
  Index rows;  ///< Those that there is room for.

  static Index floats_for(Index rows, Index depth) {
    // Rows of no depth still need addresses.
    return saturating_product(rows, round_up(depth > 0 ? depth : 1, block_depth));
  }

  /// A row is contiguous as far as the end of its slice.
  float* at(Index row, Index k) const {
    return data + (k / block_depth * rows + row) * block_depth + k % block_depth;
  }

  /// Puts `source` at column k, which starts a slice, or a cache line from which it fits in one.
  void fill(Index k, const MatrixSource& source) const;
};

/// The right factor, in panels of one tile's width. It owns no memory.
struct RightFactor {
  float* data;
  Index depth;  ///< The rows that there is room for.

  static Index floats_for(Index depth, Index columns) {
    return saturating_product(depth, round_up(columns, max_tile_columns));
  }

  /// `column` starts a panel, as any multiple of `max_tile_columns` does.
  float* at(Index k, Index column) const;

  void fill(Index k, Index column, const MatrixSource& source) const;
};

struct Range {
  Index begin;
  Index end;
};

/// These rows and columns of C become those of left times right, over the first `depth` of K, plus
/// the bias. With a null bias they are added to C instead. The sums are in `matmul`'s order.
struct PackedProduct {
  LeftFactor left;
  RightFactor right;
  Index depth;
  const float* bias;  ///< Readable up to a whole vector.
  float* c;
  Index c_row_stride;

  void run(Range rows, Range columns) const;
};

}  // namespace wavetile::cpu
