#include "matmul_activation.h"

#include "matmul_activation_tiling_key.h"

template <typename T, bool transposeA, bool transposeB>
__global__ __aicore__ void matmul_activation(GM_ADDR a, GM_ADDR b, GM_ADDR bias, GM_ADDR c,
                                             GM_ADDR workspace, GM_ADDR tiling) {
  // How an operator package says __mix__(1, 2).
  KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);
  REGISTER_TILING_DEFAULT(MatmulActivationTilingData);
  GET_TILING_DATA_WITH_STRUCT(MatmulActivationTilingData, tilingData, tiling);
  AscendC::TPipe pipe;
  wavetile_ops::MatmulActivationKernel<T, transposeA, transposeB> kernel(tilingData);
  // A cube core goes no further: it serves its two vector cores, and then returns.
  REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), kernel.matmul, &tilingData.cube);
  kernel.Init(pipe, {a, b, bias}, c, AscendC::GetUserWorkspace(workspace));
  kernel.Process();
}
