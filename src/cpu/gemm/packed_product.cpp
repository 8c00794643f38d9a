#include "cpu/gemm/packed_product.h"

#include <algorithm>

namespace wavetile::cpu {

void PackedProduct::run(Range rows, Range columns) const {
  for (Index column = columns.begin; column < columns.end; column += kernel.tile_columns) {
    Index k = 0;
    do {  // Once even for K = 0, where C is the bias.
      TileJob tile{};
      tile.b = right.at(k, column);
      tile.c_row_stride = c_row_stride;
      tile.columns = std::min(kernel.tile_columns, columns.end - column);
      tile.depth = std::min(kernel.slice_depth, depth - k);
      tile.bias = k == 0 && bias != nullptr ? bias + column : nullptr;
      // The tiles share out the prefetching of the next slice of the right factor.
      const std::byte* const upcoming = right.at(k + tile.depth, column);
      const std::byte* const slice = left.at(0, k);
      tile.upcoming_step_bytes = kernel.element_bytes;
      for (Index row = rows.begin, done = 0; row < rows.end; row += kernel.tile_rows, ++done) {
        tile.a = depth > 0 ? slice + row * left.row_bytes() : nullptr;
        tile.c = c + row * c_row_stride + column;
        tile.rows = std::min(kernel.tile_rows, rows.end - row);
        tile.upcoming = ahead_of(upcoming, done * tile.depth * kernel.element_bytes);
        kernel.multiply(tile);
      }
      k += kernel.slice_depth;
    } while (k < depth);
  }
}

}  // namespace wavetile::cpu
