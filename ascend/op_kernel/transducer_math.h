// Arithmetic on log-probabilities, which the transducer's stages share.
#pragma once

#include "kernel_basics.h"

namespace wavetile_ops {

constexpr float INFINITE = __builtin_inff();
constexpr float NOT_A_NUMBER = __builtin_nanf("");
constexpr float LOWEST = -3.40282347e38F;
// Used for log 0 in the lattice, since -inf minus -inf would be NaN. Adding a few of these does not
// overflow.
constexpr float IMPOSSIBLE = -1e37F;

__aicore__ inline bool IsNan(float value) { return !(value <= INFINITE); }

/// log1p: x = ln(1 + x), corrected for what 1 + x rounds away. A confident model's whole loss is
/// that small.
__aicore__ inline void LogOnePlus(const FloatTile& x, const FloatTile& sum, const FloatTile& kept,
                                  int32_t count) {
  AscendC::Adds(sum, x, 1.0F, count);
  VectorBarrier();
  AscendC::Adds(kept, sum, -1.0F, count);
  VectorBarrier();
  AscendC::Sub(x, x, kept, count);
  VectorBarrier();
  AscendC::Div(x, x, sum, count);
  VectorBarrier();
  AscendC::Ln(sum, sum, count);
  VectorBarrier();
  AscendC::Add(x, x, sum, count);
  VectorBarrier();
}

/// Given the log-odds of the two arcs that arrive at a cell, finds whether the first is likelier,
/// and the ratio of the smaller probability to the larger. `logOdds` must be readable up to the end
/// of its last repeat, and `ratio` may replace it.
__aicore__ inline void CompareArrivals(const ByteTile& firstIsLikelier, const FloatTile& ratio,
                                       const FloatTile& logOdds, int32_t count) {
  AscendC::CompareScalar(firstIsLikelier, logOdds, 0.0F, AscendC::CMPMODE::GT,
                         RoundUp(static_cast<uint32_t>(count), REPEAT_FLOATS));
  VectorBarrier();
  AscendC::Abs(ratio, logOdds, count);
  VectorBarrier();
  AscendC::Muls(ratio, ratio, -1.0F, count);
  VectorBarrier();
  AscendC::Exp(ratio, ratio, count);
  VectorBarrier();
}

__aicore__ inline void Choose(const FloatTile& result, const ByteTile& takeFirst,
                              const FloatTile& first, const FloatTile& second, int32_t count) {
  AscendC::Select(result, takeFirst, first, second, AscendC::SELMODE::VSEL_TENSOR_TENSOR_MODE,
                  static_cast<uint32_t>(count));
}

}  // namespace wavetile_ops
