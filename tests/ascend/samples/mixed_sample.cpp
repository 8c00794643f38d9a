// |A B|, a tile at a time. Nothing but the attribute says that the kernel is mixed.
#include "kernel_operator.h"
#include "lib/matmul_intf.h"

using namespace AscendC;

extern "C" __global__ __mix__(1, 2) void multiply_and_abs(GM_ADDR a, GM_ADDR b, GM_ADDR c,
                                                          TCubeTiling tiling) {
  using Factor = MatmulType<TPosition::GM, CubeFormat::ND, half>;
  TPipe pipe;
  Matmul<Factor, Factor, MatmulType<TPosition::LCM, CubeFormat::ND, float>> product;
  ASSERT(GetBlockNum() == 1 && "the sample is for one block");
  const int32_t count = tiling.baseM * tiling.baseN;
  TQue<TPosition::VECIN, 1> sums;
  TQue<TPosition::VECOUT, 1> results;
  pipe.InitBuffer(sums, 1, static_cast<uint32_t>(count * sizeof(float)));
  pipe.InitBuffer(results, 1, static_cast<uint32_t>(count * sizeof(float)));
  REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), product, &tiling);

  const int64_t row = GetSubBlockIdx() * tiling.singleCoreM;
  GlobalTensor<half> aGm;
  GlobalTensor<half> bGm;
  GlobalTensor<float> cGm;
  aGm.SetGlobalBuffer(reinterpret_cast<__gm__ half*>(a) + row * tiling.Ka);
  bGm.SetGlobalBuffer(reinterpret_cast<__gm__ half*>(b));
  cGm.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(c) + row * tiling.N);
  product.SetTensorA(aGm);
  product.SetTensorB(bGm);
  for (uint64_t done = 0; product.Iterate(); done += count) {
    LocalTensor<float> sum = sums.AllocTensor<float>();
    product.GetTensorC(sum, 0, true);
    LocalTensor<float> result = results.AllocTensor<float>();
    Abs(result, sum, count);
    sums.FreeTensor(sum);
    results.EnQue(result);
    result = results.DeQue<float>();
    DataCopy(cGm[done], result, count);
    results.FreeTensor(result);
  }
  product.End();
}
