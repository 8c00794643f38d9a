// MatmulActivation's vector stage.
#pragma once

#include "kernel_basics.h"
#include "matmul_activation_tiling.h"

namespace wavetile_ops {

class Activator {
 public:
  __aicore__ inline void Init(AscendC::TPipe& pipe, const MatmulActivationTilingData& tiling) {
    alpha_ = tiling.alpha;
    length_ = tiling.stripLength;
    if (tiling.activation != SINH) return;
    scratch_ = Reserve<float>(pipe, SINH_SCRATCH_STRIPS * length_ + REPEAT_FLOATS);
    isSmall_ = Reserve<uint8_t>(pipe, length_ / 8);
  }

  /// `result` may be `x`.
  __aicore__ inline void Apply(uint32_t activation, const FloatTile& result, const FloatTile& x,
                               int32_t count) const {
    if (activation == LEAKY_RELU) {
      AscendC::LeakyRelu(result, x, alpha_, count);
    } else if (activation == ABS) {
      AscendC::Abs(result, x, count);
    } else if (activation == SINH) {
      Sinh(result, x, count);
    } else {
      AscendC::Muls(result, x, 1.0F, count);
    }
  }

 private:
  /// AscendC::Sinh only subtracts exponentials, which cancel near 0. Below 1, this takes the series
  /// as far as x^9, after which less than half an ulp is left.
  __aicore__ inline void Sinh(const FloatTile& result, const FloatTile& x, int32_t count) const {
    const FloatTile first = scratch_;
    // These two meet the others as second sources, so they lie in the other half of the bank
    // groups.
    const FloatTile second = scratch_[length_ + REPEAT_FLOATS];
    const FloatTile series = second[length_];
    const FloatTile& square = first;
    AscendC::Mul(square, x, x, count);
    AscendC::CompareScalar(isSmall_, square, 1.0F, AscendC::CMPMODE::LT,
                           RoundUp(static_cast<uint32_t>(count), REPEAT_FLOATS));
    AscendC::Muls(series, square, 1.0F / 362880, count);
    const float coefficients[] = {1.0F / 5040, 1.0F / 120, 1.0F / 6};
    for (const float coefficient : coefficients) {
      AscendC::Adds(series, series, coefficient, count);
      AscendC::Mul(series, series, square, count);
    }
    AscendC::Mul(series, series, x, count);
    AscendC::Add(series, series, x, count);

    const FloatTile& rising = first;
    const FloatTile& falling = second;
    const FloatTile& spare = result;
    HalfExp(rising, x, 0.5F, second, count);
    HalfExp(falling, x, -0.5F, spare, count);
    AscendC::Sub(first, rising, falling, count);
    AscendC::Select(result, isSmall_, series, first, AscendC::SELMODE::VSEL_TENSOR_TENSOR_MODE,
                    static_cast<uint32_t>(count));
  }

  /// exp(2 * factor * x) / 2, as a square, since exp(x) overflows before sinh(x) does.
  __aicore__ inline static void HalfExp(const FloatTile& result, const FloatTile& x, float factor,
                                        const FloatTile& scratch, int32_t count) {
    AscendC::Muls(result, x, factor, count);
    AscendC::Exp(result, result, count);
    AscendC::Muls(scratch, result, 0.5F, count);
    AscendC::Mul(result, result, scratch, count);
  }

  FloatTile scratch_;
  ByteTile isSmall_;
  uint32_t length_ = 0;
  float alpha_ = 0;
};

}  // namespace wavetile_ops
