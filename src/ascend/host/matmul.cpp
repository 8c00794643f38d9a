// What CANN would generate from the OpDef, over the simulator.
#include <array>

#include "aclnn_matmul_activation.h"
#include "core/message.h"
#include "wavetile/sim/executor.h"

// NOLINTBEGIN(bugprone-suspicious-include): kernels are templates, and OP_ADD must be linked in.
#include "op_host/matmul_activation.cpp"
#include "op_kernel/matmul_activation.cpp"
// NOLINTEND(bugprone-suspicious-include)

inline namespace simulated_cann {
namespace {

/// From bit 0 up, a key has two bits for the type, and one for each transpose.
template <uint32_t Key>
constexpr wavetile::sim::KernelEntry kernel_of() {
  if constexpr (Key % 4 == 3) {
    return nullptr;
  } else {
    return wavetile::sim::call_kernel<matmul_activation<Key % 4, (Key & 4U) != 0, (Key & 8U) != 0>>;
  }
}

template <uint32_t... Keys>
constexpr auto kernels_by_key(std::integer_sequence<uint32_t, Keys...>) {
  return std::array{kernel_of<Keys>()...};
}

std::string describe(const gert::TilingContext& context) {
  const auto& tiling = context.tiling_as<MatmulActivationTilingData>();
  return wavetile::message("a core has ", tiling.cube.singleCoreM, " x ", tiling.cube.singleCoreN,
                           ", in blocks of ", tiling.cube.baseM, " x ", tiling.cube.baseN, " x ",
                           tiling.cube.baseK, "; lines of ", tiling.lineTiles, " tiles, slices of ",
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
      {activation, static_cast<float>(alpha), transposeA, transposeB},
      kernels_by_key(std::make_integer_sequence<uint32_t, 16>()), describe, workspaceSize,
      executor);
}

aclnnStatus aclnnMatmulActivation(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                                  aclrtStream /*stream*/) {
  return wavetile::sim::run_call(workspace, workspaceSize, executor);
}

}  // namespace simulated_cann
