// Matrix products on the calling thread, of factors that are packed once and used many times.
#pragma once

#include "cpu/gemm/factors.h"

namespace wavetile::cpu {

struct Range {
  Index begin;
  Index end;
};

/// These rows and columns of C become those of left times right, over the first `depth` of K, plus
/// the bias. With a null bias they are added to C instead. The sums are in `matmul`'s order.
struct PackedProduct {
  const MicroKernel& kernel;
  LeftFactor left;
  RightFactor right;
  Index depth;
  const float* bias;  ///< Readable up to a whole vector.
  float* c;
  Index c_row_stride;

  /// Each range starts a tile.
  void run(Range rows, Range columns) const;
};

}  // namespace wavetile::cpu
