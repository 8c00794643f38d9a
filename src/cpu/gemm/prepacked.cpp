#include "cpu/gemm/prepacked.h"

#include <algorithm>

namespace wavetile::cpu {

void PrepackedGemm::run(Range rows, Range columns) const {
  const Index tiles = std::max<Index>(1, ceil_div(rows.end - rows.begin, kernel.tile_rows));
  for (Index column = columns.begin; column < columns.end; column += kernel.tile_columns) {
    Index k = 0;
    do {  // Once even for K = 0, where C is the bias.
      TileJob tile{};
      tile.a_row_bytes = a_row_stride * size_of(DType::float32);
      tile.b = b.at(k, column);
      tile.c_row_stride = c_row_stride;
      tile.columns = std::min(kernel.tile_columns, columns.end - column);
      tile.depth = std::min(kernel.slice_depth, depth - k);
      tile.bias = k == 0 && bias != nullptr ? bias + column : nullptr;
      // The tiles prefetch the next slice of this panel of B, or the first of the next panel.
      const Index stream = std::min(kernel.slice_depth, depth) * kernel.tile_columns *
                           kernel.element_bytes / Lookahead::streams;
      const LookaheadPlan next(b.at(k + tile.depth, column), stream, stream, tiles,
                               tile.depth * kernel.element_bytes);
      for (Index row = rows.begin, i = 0; row < rows.end; row += kernel.tile_rows, ++i) {
        tile.a = a + row * a_row_stride + k;
        tile.c = c + row * c_row_stride + column;
        tile.rows = std::min(kernel.tile_rows, rows.end - row);
        tile.lookahead = next.for_tile(i);
        kernel.multiply(tile);
      }
      k += kernel.slice_depth;
    } while (k < depth);
  }
}

}  // namespace wavetile::cpu
