#include "cpu/gemm/prepacked.h"

#include <algorithm>

namespace wavetile::cpu {

void PrepackedGemm::run(Range rows, Range columns) const {
  const AmxScope amx_scope(kernel);
  for (Index column = columns.begin; column < columns.end; column += kernel.tile_columns) {
    Index k = 0;
    do {  // Once even for K = 0, where C is the bias.
      TileJob tile{};
      tile.b = b.at(k, column);
      tile.c_row_stride = c_row_stride;
      tile.columns = std::min(kernel.tile_columns, columns.end - column);
      tile.depth = std::min(kernel.slice_depth, depth - k);
      tile.bias = k == 0 && bias != nullptr ? bias + column : nullptr;
      tile.a_row_bytes = a.row_bytes();
      // Prefetch the next slice of this panel of B, or else the first slice of the next panel.
      const Index floats =
          kernel.slice_depth * kernel.tile_columns * kernel.element_bytes / size_of(DType::float32);
      tile.b_prefetcher = {{b.at(k + tile.depth, column), DType::float32, 1, floats, 0, 1},
                           std::max<Index>(1, ceil_div(rows.end - rows.begin, kernel.tile_rows)),
                           tile.depth};
      const std::byte* const slice = a.at(0, k);
      for (Index row = rows.begin; row < rows.end; row += kernel.tile_rows) {
        tile.a = depth > 0 ? slice + row * a.row_bytes() : nullptr;
        tile.c = c + row * c_row_stride + column;
        tile.rows = std::min(kernel.tile_rows, rows.end - row);
        kernel.multiply(tile);
      }
      k += kernel.slice_depth;
    } while (k < depth);
  }
}

}  // namespace wavetile::cpu
