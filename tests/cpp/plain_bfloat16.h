// The kernels for bfloat16 instructions, over stand-ins that any processor runs.
#pragma once

#include "cpu/gemm/jobs.h"

namespace wavetile::test {

extern const cpu::ProductKernels plain_dot_product;
extern const cpu::ProductKernels plain_matrix_unit;

}  // namespace wavetile::test
