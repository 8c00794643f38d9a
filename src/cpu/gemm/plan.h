#pragma once

#include "cpu/gemm/jobs.h"

namespace wavetile::cpu {

struct MatmulShape {
  Index rows;  ///< M times the batch axes; at least 1.
  Index depth;
  Index columns;  ///< At least 1.
};

/// Cuts C into blocks, one task each. A task sums the whole of K, so the cut cannot change a
/// result.
struct MatmulPlan {
  Index block_rows;
  Index block_columns;  ///< A multiple of the tile's width.
  Index row_blocks;
  Index column_blocks;
};

MatmulPlan plan_matmul(const MatmulShape& shape, int threads, const MicroKernel& kernel,
                       Index level2_cache_bytes);

}  // namespace wavetile::cpu
