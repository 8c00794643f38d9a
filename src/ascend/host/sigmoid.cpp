// What CANN would generate from the two OpDefs, over the simulator.
#include <array>

#include "aclnn_inplace_sigmoid.h"
#include "aclnn_inplace_sigmoid_nearest.h"
#include "core/message.h"
#include "kernel_table.h"

// NOLINTBEGIN(bugprone-suspicious-include): kernels are templates, and OP_ADD must be linked in.
#include "op_host/inplace_sigmoid.cpp"
#include "op_kernel/inplace_sigmoid.cpp"
#include "op_kernel/inplace_sigmoid_nearest.cpp"
// NOLINTEND(bugprone-suspicious-include)

inline namespace simulated_cann {
namespace {

using wavetile::sim::call_kernel;

template <class KernelOf>
constexpr auto sigmoid_kernels(KernelOf kernel_of) {
  return wavetile::ascend::kernels_by_type<float, half, bfloat16_t, int16_t, int8_t, uint8_t>(
      kernel_of);
}

constexpr auto truncating_kernels =
    sigmoid_kernels([]<class T>() { return call_kernel<inplace_sigmoid<T>>; });
constexpr auto nearest_kernels =
    sigmoid_kernels([]<class T>() { return call_kernel<inplace_sigmoid_nearest<T>>; });

std::string describe(const gert::TilingContext& context) {
  const auto& tiling = context.tiling_as<InplaceSigmoidTilingData>();
  return wavetile::message("coreDataNum ", tiling.coreDataNum, ", tailDataNum ", tiling.tailDataNum,
                           ", tileDataNum ", tiling.tileDataNum);
}

}  // namespace

aclnnStatus aclnnInplaceSigmoidGetWorkspaceSize(aclTensor* selfRef, uint64_t* workspaceSize,
                                                aclOpExecutor** executor) {
  return wavetile::sim::prepare_call("InplaceSigmoid", std::array{selfRef, selfRef}, {},
                                     truncating_kernels, describe, workspaceSize, executor);
}

aclnnStatus aclnnInplaceSigmoidNearestGetWorkspaceSize(aclTensor* selfRef, uint64_t* workspaceSize,
                                                       aclOpExecutor** executor) {
  return wavetile::sim::prepare_call("InplaceSigmoidNearest", std::array{selfRef, selfRef}, {},
                                     nearest_kernels, describe, workspaceSize, executor);
}

aclnnStatus aclnnInplaceSigmoid(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                                aclrtStream /*stream*/) {
  return wavetile::sim::run_call(workspace, workspaceSize, executor);
}

aclnnStatus aclnnInplaceSigmoidNearest(void* workspace, uint64_t workspaceSize,
                                       aclOpExecutor* executor, aclrtStream /*stream*/) {
  return wavetile::sim::run_call(workspace, workspaceSize, executor);
}

}  // namespace simulated_cann
