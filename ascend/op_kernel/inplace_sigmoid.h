// The kernel of InplaceSigmoid and InplaceSigmoidNearest, which differ in an integer's last cast.
#pragma once

#include "elementwise_pipeline.h"
#include "inplace_sigmoid_tiling.h"

namespace wavetile_ops {

struct SigmoidMath {
  static constexpr uint32_t INPUTS = 1;
  static constexpr bool IN_PLACE = true;

  __aicore__ inline static void Prepare(const FloatTile& ones, int32_t count) {
    AscendC::Duplicate(ones, 1.0F, count);
    VectorBarrier();
  }

  __aicore__ inline static void Compute(const FloatTile& result, const FloatTile* inputs,
                                        const FloatTile& ones, int32_t count) {
    const FloatTile& x = inputs[0];
    // An infinite exponential gives 0, as it should. Reciprocal is only an estimate, so divide.
    AscendC::Muls(x, x, -1.0F, count);
    VectorBarrier();
    AscendC::Exp(x, x, count);
    VectorBarrier();
    AscendC::Adds(x, x, 1.0F, count);
    VectorBarrier();
    AscendC::Div(result, ones, x, count);
    VectorBarrier();
  }
};

template <typename T, AscendC::RoundMode TO_INTEGER>
__aicore__ inline void RunSigmoid(GM_ADDR input, GM_ADDR output,
                                  const InplaceSigmoidTilingData& tiling) {
  const int64_t core = AscendC::GetBlockIdx();
  const bool isLast = core + 1 == AscendC::GetBlockNum();
  AscendC::TPipe pipe;
  ElementwisePipeline<T, SigmoidMath, TO_INTEGER> pipeline;
  pipeline.Init(pipe, &input, output, core * tiling.coreDataNum,
                isLast ? tiling.tailDataNum : tiling.coreDataNum, tiling.tileDataNum);
  pipeline.Process();
}

}  // namespace wavetile_ops
