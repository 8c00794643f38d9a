// Compiled once for each instruction set, as is every header whose name ends in kernel.h.
#include "cpu/kernel_table.h"

#include "cpu/elementwise/asin_grad_kernel.h"
#include "cpu/elementwise/round_kernel.h"
#include "cpu/elementwise/sigmoid_kernel.h"
#include "cpu/gemm/amx_gemv_kernel.h"
#include "cpu/gemm/epilogue_kernel.h"
#include "cpu/gemm/gemv_kernel.h"
#include "cpu/gemm/micro_kernel.h"
#include "cpu/joiner/hidden_kernel.h"
#include "cpu/probe_kernel.h"
#include "cpu/transducer/forward_backward_kernel.h"
#include "cpu/transducer/gradient_kernel.h"
#include "cpu/transducer/log_probs_kernel.h"
#include "cpu/transducer/upper_bounds_kernel.h"

namespace wavetile::cpu::WAVETILE_ISA {
namespace {

template <class Format>
constexpr TypedGemmKernels products(const MicroKernel& tiles) {
  return {&tiles, gemv_kernel<Format>, probe_multiply_add<Format>};
}

constexpr Kernels plain{
    .instruction_set = WAVETILE_ISA_NAME,
    .stream_fence = stream_fence,
    .elementwise =
        {
            .asin_grad = {asin_grad<Float32>, asin_grad<Float16>, asin_grad<BFloat16>},
            .sigmoid_trunc = {float_sigmoid<Float32>, float_sigmoid<Float16>, bfloat16_sigmoid,
                              integer_sigmoid<std::int16_t, last_zero_via_float32>,
                              integer_sigmoid<std::int8_t, last_zero_via_float16>,
                              integer_sigmoid<std::uint8_t, last_zero_via_float16>},
            .sigmoid_nearest = {float_sigmoid<Float32>, float_sigmoid<Float16>, bfloat16_sigmoid,
                                integer_sigmoid<std::int16_t, last_zero_to_nearest>,
                                integer_sigmoid<std::int8_t, last_zero_to_nearest>,
                                integer_sigmoid<std::uint8_t, last_zero_to_nearest>},
            .narrow = {narrow_floats<Float32>, narrow_floats<Float16>, narrow_floats<BFloat16>},
        },
    .gemm =
        {
            .float32 = float32_micro_kernel,
            .by_type = {products<Widened<Float32>>(float32_micro_kernel),
                        products<Widened<Float16>>(float32_micro_kernel),
                        products<Widened<BFloat16>>(float32_micro_kernel)},
            .choose_epilogue = choose_epilogue,
        },
    .transducer =
        {
            .log_probs = {row_log_probs<Float32>, row_log_probs<Float16>, row_log_probs<BFloat16>},
            .add_row_part = add_row_part,
            .finish_log_probs = finish_log_probs<Float32>,
            .compute_alpha = compute_alpha,
            .compute_viterbi = compute_viterbi,
            .compute_beta_and_posteriors = compute_beta_and_posteriors,
            .exponentiate = exponentiate,
            .bound_log_probs = bound_log_probs,
            .weigh_paths_through_cells = weigh_paths_through_cells,
            .sum_exponentials = sum_exponentials,
            .gradient = {row_gradients<Float32>, row_gradients<Float16>, row_gradients<BFloat16>},
        },
    .joiner =
        {
            .activate_hidden = {activate_hidden<Float32>, activate_hidden<Float16>,
                                activate_hidden<BFloat16>},
            .apply_dropout = apply_dropout,
            .dot = dot_floats,
            .add = add_floats,
            .multiply = multiply_floats,
        },
    .probe_map = probe_map,
    .probe_read = probe_read,
};

}  // namespace

extern const Kernels table;
constinit const Kernels table = plain;

#ifdef WAVETILE_MULTIPLIES_BFLOAT16
static constexpr Kernels with_bfloat16(const char* name, const TypedGemmKernels& bfloat16) {
  Kernels kernels = plain;
  kernels.instruction_set = name;
  kernels.gemm.by_type[kernel_index(DType::bfloat16)] = bfloat16;
  return kernels;
}

extern const Kernels bf16_table;
constinit const Kernels bf16_table = with_bfloat16(
    WAVETILE_ISA_NAME "_bf16", products<Paired<DotProduct>>(paired_micro_kernel<DotProduct>));

extern const Kernels amx_table;
constinit const Kernels amx_table =
    with_bfloat16("amx_bf16", {&amx_micro_kernel<Amx>, amx_gemv_kernel<Amx>, probe_amx<Amx>});
#endif

}  // namespace wavetile::cpu::WAVETILE_ISA
