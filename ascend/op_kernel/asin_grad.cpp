#include "asin_grad_tiling.h"
#include "asin_grad_tiling_key.h"
#include "elementwise_pipeline.h"

namespace wavetile_ops {

struct AsinGradMath {
  static constexpr uint32_t INPUTS = 2;
  static constexpr bool IN_PLACE = false;

  __aicore__ inline static void Prepare(const FloatTile& /*scratch*/, int32_t /*count*/) {}

  __aicore__ inline static void Compute(const FloatTile& z, const FloatTile* inputs,
                                        const FloatTile& cosine, int32_t count) {
    const FloatTile& y = inputs[0];
    const FloatTile& dy = inputs[1];
    // (1 - y)(1 + y): next to +-1 the small factor is exact, whereas y * y would round it away.
    AscendC::Muls(cosine, y, -1.0F, count);
    VectorBarrier();
    AscendC::Adds(cosine, cosine, 1.0F, count);
    AscendC::Adds(y, y, 1.0F, count);
    VectorBarrier();
    AscendC::Mul(cosine, cosine, y, count);
    VectorBarrier();
    AscendC::Sqrt(cosine, cosine, count);
    VectorBarrier();
    AscendC::Div(z, dy, cosine, count);
    VectorBarrier();
  }
};

template <typename T>
__aicore__ inline void RunAsinGrad(GM_ADDR y, GM_ADDR dy, GM_ADDR z,
                                   const AsinGradTilingData& tiling) {
  const int64_t offset = AscendC::GetBlockIdx() * tiling.blockFactor;
  const int64_t left = tiling.totalNum - offset;
  GM_ADDR inputs[] = {y, dy};
  AscendC::TPipe pipe;
  ElementwisePipeline<T, AsinGradMath> pipeline;
  pipeline.Init(pipe, inputs, z, offset, left < tiling.blockFactor ? left : tiling.blockFactor,
                tiling.ubFactor);
  pipeline.Process();
}

}  // namespace wavetile_ops

template <typename T>
__global__ __aicore__ void asin_grad(GM_ADDR y, GM_ADDR dy, GM_ADDR z, GM_ADDR workspace,
                                     GM_ADDR tiling) {
  KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
  REGISTER_TILING_DEFAULT(AsinGradTilingData);
  GET_TILING_DATA_WITH_STRUCT(AsinGradTilingData, tilingData, tiling);
  (void)workspace;
  wavetile_ops::RunAsinGrad<T>(y, dy, z, tilingData);
}
