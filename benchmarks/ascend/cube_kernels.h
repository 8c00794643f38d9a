// Our own kernels for the vendor's published Matmul configurations, and the yardstick.
#pragma once

#include "lib/matmul_intf.h"
#include "vector_kernels.h"

namespace wavetile::bench {

/// The vendor's fastest configuration. The published times were taken with it, so it must stay the
/// same when our kernel's changes.
inline constexpr MatmulConfig tuned = [] {
  MatmulConfig config = CFG_MDL;
  config.enUnitFlag = true;
  return config;
}();

/// A float16 product of square matrices whose side is `tiling.M`.
template <class Result, TPosition ResultPosition, bool TransposeB, const MatmulConfig& Config>
using Product = Matmul<MatmulType<TPosition::GM, CubeFormat::ND, half>,
                       MatmulType<TPosition::GM, CubeFormat::ND, half, TransposeB>,
                       MatmulType<ResultPosition, CubeFormat::ND, Result>,
                       MatmulType<TPosition::GM, CubeFormat::ND, float>, Config>;

/// Runs on the cube cores alone, which write straight to GM. They take A in `passes` bands of rows.
template <class Result, bool TransposeB, const MatmulConfig& Config>
void multiply(GM_ADDR a, GM_ADDR b, GM_ADDR c, const TCubeTiling& tiling, int64_t passes = 1) {
  KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIC_ONLY);
  TPipe pipe;
  Product<Result, TPosition::GM, TransposeB, Config> product;
  REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), product, &tiling);
  const int64_t side = tiling.M;
  const auto down = DivideUp<int64_t>(side / passes, tiling.singleCoreM);
  const int64_t column = GetBlockIdx() / down * tiling.singleCoreN;
  for (int64_t pass = 0; pass < passes; ++pass) {
    const int64_t row = (pass * down + GetBlockIdx() % down) * tiling.singleCoreM;
    product.SetTensorA(GlobalAt<half>(a, row * side));
    product.SetTensorB(GlobalAt<half>(b, TransposeB ? column * side : column), TransposeB);
    product.SetTail(static_cast<int>(Smaller<int64_t>(tiling.singleCoreM, side - row)),
                    static_cast<int>(Smaller<int64_t>(tiling.singleCoreN, side - column)));
    product.IterateAll(GlobalAt<Result>(c, row * side + column));
  }
  product.End();
}

/// Each vector core asks for columns of tiles, and applies GELU while its cube core works ahead.
inline void multiply_with_gelu(GM_ADDR a, GM_ADDR b, GM_ADDR c, GM_ADDR workspace,
                               const TCubeTiling& tiling) {
  KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);
  TPipe pipe;
  Product<float, TPosition::VECIN, true, CFG_MDL> product;
  REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), product, &tiling);
  const int64_t side = tiling.M;
  const Window strip{16, static_cast<uint32_t>(tiling.baseN), side,
                     static_cast<uint32_t>(tiling.baseN)};
  InQueue tiles;
  OutQueue strips;
  pipe.InitBuffer(tiles, 1, tiling.baseM * strip.columns * FLOAT_BYTES);
  pipe.InitBuffer(strips, 2, strip.rows * strip.columns * FLOAT_BYTES);
  product.SetWorkspace(
      GlobalAt<float>(workspace, GetBlockIdx() * tiling.singleCoreM * tiling.baseN));

  const int64_t down = side / tiling.singleCoreM;
  const int64_t top = GetBlockIdx() % down * tiling.singleCoreM;
  const int64_t left = GetBlockIdx() / down * tiling.singleCoreN;
  for (int64_t column = left; column < Smaller(side, left + tiling.singleCoreN);
       column += tiling.baseN) {
    product.SetTensorA(GlobalAt<half>(a, top * side));
    product.SetTensorB(GlobalAt<half>(b, column * side), true);
    product.SetTail(tiling.singleCoreM, tiling.baseN);
    for (int64_t row = top; product.Iterate<false>(); row += tiling.baseM) {
      FloatTile tile = tiles.AllocTensor<float>();
      product.GetTensorC<false>(tile, 0, true);
      EnQueDeQue(tiles, tile);
      for (uint32_t done = 0; done < static_cast<uint32_t>(tiling.baseM); done += strip.rows) {
        FloatTile result = strips.AllocTensor<float>();
        gelu(result, tile[done * strip.columns], static_cast<int32_t>(strip.rows * strip.columns));
        EnQueDeQue(strips, result);
        Store(GlobalAt<float>(c, (row + done) * side + column), result, strip);
        strips.FreeTensor(result);
      }
      tiles.FreeTensor(tile);
    }
    product.End();
  }
}

}  // namespace wavetile::bench
