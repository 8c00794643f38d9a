// GEMM on the calling thread, for operands that are packed once and used many times.
#pragma once

#include "cpu/gemm/operands.h"

namespace wavetile::cpu {

struct Range {
  Index begin;
  Index end;
};

/// C = A B + bias, over the first `depth` of K. With a null bias, the product is added to C
/// instead. The additions are in the same order as `matmul`'s.
struct PrepackedGemm {
  const MicroKernel& kernel;
  PackedA a;
  PackedB b;
  Index depth;
  const float* bias;  ///< Readable up to a whole vector.
  float* c;
  Index c_row_stride;

  /// Computes these rows and columns of C. Each range must begin at the start of a tile.
  void run(Range rows, Range columns) const;
};

}  // namespace wavetile::cpu
