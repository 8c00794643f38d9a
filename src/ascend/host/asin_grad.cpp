// What CANN would generate from the OpDef, over the simulator.
#include <array>

#include "aclnn_asin_grad.h"
#include "core/message.h"
#include "kernel_table.h"

// NOLINTBEGIN(bugprone-suspicious-include): kernels are templates, and OP_ADD must be linked in.
#include "op_host/asin_grad.cpp"
#include "op_kernel/asin_grad.cpp"
// NOLINTEND(bugprone-suspicious-include)

inline namespace simulated_cann {
namespace {

using wavetile::sim::call_kernel;

constexpr auto kernels = wavetile::ascend::kernels_by_type<half, float, bfloat16_t>(
    []<class T>() { return call_kernel<asin_grad<T>>; });

std::string describe(const gert::TilingContext& context) {
  const auto& tiling = context.tiling_as<AsinGradTilingData>();
  return wavetile::message("totalNum ", tiling.totalNum, ", blockFactor ", tiling.blockFactor,
                           ", ubFactor ", tiling.ubFactor);
}

}  // namespace

aclnnStatus aclnnAsinGradGetWorkspaceSize(const aclTensor* y, const aclTensor* dy,
                                          const aclTensor* out, uint64_t* workspaceSize,
                                          aclOpExecutor** executor) {
  return wavetile::sim::prepare_call("AsinGrad", std::array{y, dy, out}, {}, kernels, describe,
                                     workspaceSize, executor);
}

aclnnStatus aclnnAsinGrad(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                          aclrtStream /*stream*/) {
  return wavetile::sim::run_call(workspace, workspaceSize, executor);
}

}  // namespace simulated_cann
