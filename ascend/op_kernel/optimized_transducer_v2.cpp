#include "optimized_transducer_tiling_key.h"
#include "transducer.h"

template <typename T>
__global__ __aicore__ void optimized_transducer_v2(GM_ADDR logits, GM_ADDR targets,
                                                   GM_ADDR logitLengths, GM_ADDR targetLengths,
                                                   GM_ADDR gradLoss, GM_ADDR keptLattice,
                                                   GM_ADDR loss, GM_ADDR grad, GM_ADDR lattice,
                                                   GM_ADDR workspace, GM_ADDR tiling) {
  // Only vector cores run, but SyncAll needs the kernel to count as mixed.
  KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIV_1_0);
  REGISTER_TILING_DEFAULT(OptimizedTransducerTilingData);
  GET_TILING_DATA_WITH_STRUCT(OptimizedTransducerTilingData, tilingData, tiling);
  wavetile_ops::RunTransducer<T>({tilingData, logits, targets, logitLengths, targetLengths,
                                  gradLoss, loss, grad, AscendC::GetUserWorkspace(workspace),
                                  tilingData.hasLattice != 0 ? keptLattice : lattice});
}
