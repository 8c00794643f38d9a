// The kernels for bfloat16 instructions, over stand-ins that any processor runs.
#pragma once

#include "cpu/gemm/jobs.h"

namespace wavetile::test {

extern const cpu::TypedGemmKernels plain_dot_product;
extern const cpu::TypedGemmKernels plain_amx;

}  // namespace wavetile::test
