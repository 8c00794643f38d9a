#include "inplace_sigmoid.h"
#include "inplace_sigmoid_tiling_key.h"

template <typename T>
__global__ __aicore__ void inplace_sigmoid(GM_ADDR self, GM_ADDR selfOut, GM_ADDR workspace,
                                           GM_ADDR tiling) {
  KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
  REGISTER_TILING_DEFAULT(InplaceSigmoidTilingData);
  GET_TILING_DATA_WITH_STRUCT(InplaceSigmoidTilingData, tilingData, tiling);
  (void)workspace;
  wavetile_ops::RunSigmoid<T, AscendC::RoundMode::CAST_TRUNC>(self, selfOut, tilingData);
}
