// The product of a few rows of A. Reading B is then most of the work, so B is not packed: it is put
// into form in registers, in the order that memory serves best.
#pragma once

#include "cpu/gemm/columns_kernel.h"
#include "cpu/gemm/rows_kernel.h"

namespace wavetile::cpu::WAVETILE_ISA {

/// The limits are where the packed path was measured to catch up. A B of pairs packs twice as fast.
template <class Form>
inline constexpr ThinKernel thin_kernel{
    .pack_left = pack_whole_rows<Form>,
    .along_rows = multiply_along_rows<Form>,
    .interleave = interleave_quads<Form>,
    .along_columns = multiply_along_columns<Form>,
    .most_along_rows = 16 / Form::depth_step,
    .most_along_columns = 6 * panel_rows,
    .least_depth_per_row = 4,
};

}  // namespace wavetile::cpu::WAVETILE_ISA
