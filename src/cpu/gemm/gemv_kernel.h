// The GEMV kernels, for a few rows of A. Reading B is then most of the work, so B is not packed: it
// is read in the order of its memory, and converted in registers.
#pragma once

#include "cpu/gemm/axpy_kernel.h"
#include "cpu/gemm/dot_kernel.h"

namespace wavetile::cpu::WAVETILE_ISA {

/// The limits are where the packed path was measured to catch up. A B of pairs packs twice as fast.
template <class Format>
inline constexpr GemvKernel gemv_kernel{
    .along_rows = gemv_along_rows<Format>,
    .interleave = interleave_groups<Format>,
    .along_columns = gemv_along_columns<Format>,
    .max_rows_along_rows = 16 / Format::depth_step,
    .max_rows_along_columns = 3 * lanes,
    .max_a_bytes = lanes << 16,
    .min_depth_per_row = 4,
};

}  // namespace wavetile::cpu::WAVETILE_ISA
