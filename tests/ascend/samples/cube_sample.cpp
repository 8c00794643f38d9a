// A product with no vector stage. B is transposed, and the bias and C are halves.
#define ASCENDC_CUBE_ONLY
#include "kernel_operator.h"
#include "lib/matmul_intf.h"

using namespace AscendC;

extern "C" __global__ __aicore__ void multiply(GM_ADDR a, GM_ADDR b, GM_ADDR bias, GM_ADDR c,
                                               TCubeTiling tiling) {
  using Plain = MatmulType<TPosition::GM, CubeFormat::ND, half>;
  TPipe pipe;
  Matmul<Plain, MatmulType<TPosition::GM, CubeFormat::ND, half, true>, Plain, Plain, CFG_MDL>
      product;
  REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), product, &tiling);
  const int64_t row = GetBlockIdx() * tiling.singleCoreM;
  GlobalTensor<half> tensors[4];
  tensors[0].SetGlobalBuffer(reinterpret_cast<__gm__ half*>(a) + row * tiling.Ka);
  tensors[1].SetGlobalBuffer(reinterpret_cast<__gm__ half*>(b));
  tensors[2].SetGlobalBuffer(reinterpret_cast<__gm__ half*>(bias));
  tensors[3].SetGlobalBuffer(reinterpret_cast<__gm__ half*>(c) + row * tiling.N);
  product.SetOrgShape(tiling.M, tiling.N, tiling.Ka, tiling.Kb);
  product.SetTensorA(tensors[0]);
  product.SetTensorB(tensors[1], true);
  product.SetBias(tensors[2]);
  if (GetBlockIdx() == 0) {
    product.IterateAll(tensors[3]);
  } else {
    while (product.Iterate()) product.GetTensorC(tensors[3]);
  }
  product.End();
}
