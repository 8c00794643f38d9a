// The product of a few rows of A. Reading B is then most of the work, so B is not packed: it is put
// into form in registers, in the order that memory serves best.
#pragma once

#include "cpu/gemm/columns_kernel.h"
#include "cpu/gemm/rows_kernel.h"

namespace wavetile::cpu::WAVETILE_ISA {

template <class Form>
inline constexpr ThinKernel thin_kernel{pack_whole_rows<Form>, multiply_along_rows<Form>,
                                        interleave_quads<Form>, multiply_along_columns<Form>};

}  // namespace wavetile::cpu::WAVETILE_ISA
