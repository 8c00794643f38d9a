// C = A B + bias in the operands' 16-bit type. The cube cores round and write it themselves, so no
// vector core is started.
#define ASCENDC_CUBE_ONLY
#include "matmul_bias_tiling.h"
#include "matmul_bias_tiling_key.h"
#include "matmul_parts.h"

template <typename T, bool transposeA, bool transposeB>
__global__ __aicore__ void matmul_bias(GM_ADDR a, GM_ADDR b, GM_ADDR bias, GM_ADDR c,
                                       GM_ADDR workspace, GM_ADDR tiling) {
  KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIC_ONLY);
  REGISTER_TILING_DEFAULT(MatmulBiasTilingData);
  GET_TILING_DATA_WITH_STRUCT(MatmulBiasTilingData, tilingData, tiling);
  (void)workspace;
  using MatmulOperands = wavetile_ops::MatmulOperands<T, transposeA, transposeB>;
  const AscendC::tiling::TCubeTiling& cube = tilingData.cube;
  AscendC::TPipe pipe;
  typename MatmulOperands::template Product<AscendC::TPosition::GM, T> product;
  REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), product, &tilingData.cube);
  const wavetile_ops::Area share = wavetile_ops::ShareOf(cube, AscendC::GetBlockIdx());
  MatmulOperands{a, b, bias}.SetOperands(product, cube, share, 0, cube.Ka);
  product.IterateAll(wavetile_ops::GlobalAt<T>(c, share.row * cube.N + share.column));
  product.End();
}
