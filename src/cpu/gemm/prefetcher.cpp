#include <algorithm>

#include "cpu/gemm/jobs.h"

namespace wavetile::cpu {

Prefetcher::Prefetcher(const MatrixSource& source, Index tiles, Index depth) {
  // More would take longer than the multiply-adds between two stops.
  constexpr Index max_lines_per_stop = 8;
  const MatrixSource by_rows = source.column_stride == 1 ? source : source.transposed();
  if (by_rows.column_stride != 1 || depth == 0) return;
  const Index bytes = size_of(source.dtype);
  run = static_cast<const std::byte*>(source.data);
  run_stride = by_rows.row_stride * bytes;
  runs_left = by_rows.rows;
  const bool starts_lines =
      (reinterpret_cast<std::intptr_t>(run) | run_stride) % cache_line_bytes == 0;
  run_bytes = by_rows.columns * bytes + (starts_lines ? 0 : cache_line_bytes - 1);
  const Index lines = runs_left * ceil_div(run_bytes, cache_line_bytes);
  lines_per_stop =
      std::min(max_lines_per_stop, ceil_div(lines, tiles * ceil_div(depth, stop_depth)));
}

}  // namespace wavetile::cpu
