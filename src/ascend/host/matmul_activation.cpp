// What CANN would generate from the OpDef, over the simulator.
#include "aclnn_matmul_activation.h"
#include "matmul_kernels.h"

// NOLINTBEGIN(bugprone-suspicious-include): kernels are templates, and OP_ADD must be linked in.
#include "op_host/matmul_activation.cpp"
#include "op_kernel/matmul_activation.cpp"
// NOLINTEND(bugprone-suspicious-include)

inline namespace simulated_cann {
namespace {

constexpr auto kernels =
    wavetile::ascend::matmul_kernels<half, float, bfloat16_t>([]<class T, bool A, bool B>() {
      return wavetile::sim::call_kernel<matmul_activation<T, A, B>>;
    });

std::string describe(const gert::TilingContext& context) {
  const auto& tiling = context.tiling_as<MatmulActivationTilingData>();
  return wavetile::message(wavetile::ascend::describe_shares(tiling.cube), "; panels of ",
                           tiling.panelRows, " x ", tiling.panelColumns, ", slices of ",
                           tiling.sliceDepth, ", strips of ", tiling.stripLength);
}

}  // namespace

aclnnStatus aclnnMatmulActivationGetWorkspaceSize(const aclTensor* a, const aclTensor* b,
                                                  const aclTensor* biasOptional, int64_t activation,
                                                  double alpha, bool transposeA, bool transposeB,
                                                  const aclTensor* out, uint64_t* workspaceSize,
                                                  aclOpExecutor** executor) {
  return wavetile::sim::prepare_call(
      "MatmulActivation", std::array{a, b, biasOptional, out},
      {activation, static_cast<float>(alpha), transposeA, transposeB}, kernels, describe,
      workspaceSize, executor);
}

aclnnStatus aclnnMatmulActivation(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                                  aclrtStream /*stream*/) {
  return wavetile::sim::run_call(workspace, workspaceSize, executor);
}

}  // namespace simulated_cann
