#pragma once

#include "cpu/gemm/jobs.h"

namespace wavetile::test {

/// The kernels of the bfloat16 dot product, over a stand-in for it that any processor runs.
extern const cpu::ProductKernels plain_dot_product;

}  // namespace wavetile::test
