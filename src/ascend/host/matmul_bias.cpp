// What CANN would generate from the OpDef, over the simulator.
#include "aclnn_matmul_bias.h"
#include "matmul_kernels.h"

// NOLINTBEGIN(bugprone-suspicious-include): kernels are templates, and OP_ADD must be linked in.
#include "op_host/matmul_bias.cpp"
#include "op_kernel/matmul_bias.cpp"
// NOLINTEND(bugprone-suspicious-include)

inline namespace simulated_cann {
namespace {

constexpr auto kernels = wavetile::ascend::matmul_kernels<half, bfloat16_t>(
    []<class T, bool A, bool B>() { return wavetile::sim::call_kernel<matmul_bias<T, A, B>>; });

std::string describe(const gert::TilingContext& context) {
  return wavetile::ascend::describe_shares(context.tiling_as<MatmulBiasTilingData>().cube);
}

}  // namespace

aclnnStatus aclnnMatmulBiasGetWorkspaceSize(const aclTensor* a, const aclTensor* b,
                                            const aclTensor* biasOptional, bool transposeA,
                                            bool transposeB, const aclTensor* out,
                                            uint64_t* workspaceSize, aclOpExecutor** executor) {
  return wavetile::sim::prepare_call("MatmulBias", std::array{a, b, biasOptional, out},
                                     {transposeA, transposeB}, kernels, describe, workspaceSize,
                                     executor);
}

aclnnStatus aclnnMatmulBias(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                            aclrtStream /*stream*/) {
  return wavetile::sim::run_call(workspace, workspaceSize, executor);
}

}  // namespace simulated_cann
