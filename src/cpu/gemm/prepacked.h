// GEMM on the calling thread, for a B that is packed once and used many times.
#pragma once

#include "cpu/gemm/operands.h"

namespace wavetile::cpu {

struct Range {
  Index begin;
  Index end;
};

/// C = A B + bias, over the first `depth` of K. With a null bias, the product is added to C
/// instead. A row's bits do not depend on the rows beside it, nor on the ranges.
struct PrepackedGemm {
  const MicroKernel& kernel;  ///< `GemmKernels::float32`.
  const float* a;
  Index a_row_stride;
  PackedB b;
  Index depth;
  const float* bias;
  float* c;
  Index c_row_stride;

  /// Computes these rows and columns of C. Each range must begin at the start of a tile.
  void run(Range rows, Range columns) const;
};

}  // namespace wavetile::cpu
