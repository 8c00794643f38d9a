#include "cpu/gemm/packed_product.h"

#include <algorithm>

namespace wavetile::cpu {

void PackedProduct::run(Range rows, Range columns) const {
  const Engaged engaged(kernel);
  for (Index column = columns.begin; column < columns.end; column += kernel.tile_columns) {
    Index k = 0;
    do {  // Once even for K = 0, where C is the bias.
      TileJob tile{};
      tile.b = right.at(k, column);
      tile.c_row_stride = c_row_stride;
      tile.columns = std::min(kernel.tile_columns, columns.end - column);
      tile.depth = std::min(kernel.slice_depth, depth - k);
      tile.bias = k == 0 && bias != nullptr ? bias + column : nullptr;
      tile.a_row_bytes = left.row_bytes();
      // The next slice of the right factor, or the next panel's first.
      const Index floats =
          kernel.slice_depth * kernel.tile_columns * kernel.element_bytes / size_of(DType::float32);
      tile.right_ahead = {{right.at(k + tile.depth, column), DType::float32, 1, floats, 0, 1},
                          std::max<Index>(1, ceil_div(rows.end - rows.begin, kernel.tile_rows)),
                          tile.depth};
      const std::byte* const slice = left.at(0, k);
      for (Index row = rows.begin; row < rows.end; row += kernel.tile_rows) {
        tile.a = depth > 0 ? slice + row * left.row_bytes() : nullptr;
        tile.c = c + row * c_row_stride + column;
        tile.rows = std::min(kernel.tile_rows, rows.end - row);
        kernel.multiply(tile);
      }
      k += kernel.slice_depth;
    } while (k < depth);
  }
}

}  // namespace wavetile::cpu
