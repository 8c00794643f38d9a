// The activations of MatmulActivation's epilogue, which runs on the vector cores.
#pragma once

#include "kernel_basics.h"
#include "matmul_activation_tiling.h"

namespace wavetile_ops {

class Activator {
 public:
  __aicore__ inline void Init(AscendC::TPipe& pipe, const MatmulActivationTilingData& tiling) {
    alpha_ = tiling.alpha;
    const uint32_t kind = tiling.activation;
    if (kind == NO_ACTIVATION || kind == LEAKY_RELU || kind == ABS || kind == RELU) return;
    const uint32_t length = tiling.stripLength;
    first_ = Reserve<float>(pipe, SCRATCH_STRIPS * length + REPEAT_FLOATS);
    // These two are the second source of instructions whose first is another buffer, so they lie in
    // the other half of the bank groups, which avoids bank conflicts.
    second_ = first_[length + REPEAT_FLOATS];
    third_ = second_[length];
    isSmall_ = Reserve<uint8_t>(pipe, length / 8);
  }

  /// `result` may be `x`.
  __aicore__ inline void Apply(uint32_t activation, const FloatTile& result, const FloatTile& x,
                               int32_t count) const {
    switch (activation) {
      case LEAKY_RELU: AscendC::LeakyRelu(result, x, alpha_, count); break;
      case ABS: AscendC::Abs(result, x, count); break;
      case SINH: Sinh(result, x, count); break;
      case RELU: AscendC::Maxs(result, x, 0.0F, count); break;
      case TANH: Tanh(result, x, count); break;
      case SIGMOID: Sigmoid(result, x, count); break;
      case GELU: Gelu(result, x, count); break;
      case SILU: Silu(result, x, count); break;
      default: AscendC::Muls(result, x, 1.0F, count);
    }
    VectorBarrier();  // For the last instruction of every case.
  }

 private:
  // exp(-x) is 0 from here on. x is clamped to it, so that an infinity is never multiplied by that
  // zero.
  static constexpr float SATURATED = 104.0F;

  /// x (c0 + c1 x + ...), with the coefficients from the highest down.
  template <uint32_t TERMS>
  __aicore__ inline static void Polynomial(const FloatTile& result, const FloatTile& x,
                                           const float (&coefficients)[TERMS], int32_t count) {
    AscendC::Muls(result, x, coefficients[0], count);
    VectorBarrier();
    for (uint32_t i = 1; i < TERMS; ++i) {
      AscendC::Adds(result, result, coefficients[i], count);
      VectorBarrier();
      AscendC::Mul(result, result, x, count);
      VectorBarrier();
    }
  }

  /// Leaves x + x Polynomial(x^2) in `third_`, and marks the elements below `reach`.
  template <uint32_t TERMS>
  __aicore__ inline void OddSeries(const FloatTile& x, const float (&coefficients)[TERMS],
                                   float reach, int32_t count) const {
    AscendC::Mul(first_, x, x, count);
    VectorBarrier();
    AscendC::CompareScalar(isSmall_, first_, reach * reach, AscendC::CMPMODE::LT,
                           RoundUp(static_cast<uint32_t>(count), REPEAT_FLOATS));
    Polynomial(third_, first_, coefficients, count);
    AscendC::Mul(third_, third_, x, count);
    VectorBarrier();
    AscendC::Add(third_, third_, x, count);
    VectorBarrier();
  }

  /// The series where `OddSeries` marked an element, and `first_` elsewhere.
  __aicore__ inline void SelectSeries(const FloatTile& result, int32_t count) const {
    AscendC::Select(result, isSmall_, third_, first_, AscendC::SELMODE::VSEL_TENSOR_TENSOR_MODE,
                    static_cast<uint32_t>(count));
  }

  /// (exp(2x) - 1) / (exp(2x) + 1), which cancels near 0, so a minimax fit is used there.
  __aicore__ inline void Tanh(const FloatTile& result, const FloatTile& x, int32_t count) const {
    const float coefficients[] = {0.017241318F, -0.05304542F, 0.13325877F, -0.33333144F};
    OddSeries(x, coefficients, 0.5F, count);
    AscendC::Mins(first_, x, 10.0F, count);  // By then it rounds to 1.
    VectorBarrier();
    AscendC::Muls(first_, first_, 2.0F, count);
    VectorBarrier();
    AscendC::Exp(first_, first_, count);
    VectorBarrier();
    AscendC::Adds(second_, first_, 1.0F, count);
    VectorBarrier();
    AscendC::Adds(first_, first_, -1.0F, count);
    VectorBarrier();
    AscendC::Div(first_, first_, second_, count);
    VectorBarrier();
    SelectSeries(result, count);
  }

  /// exp(min(x, 0)) / (1 + exp(-|x|)), of which neither part can overflow.
  __aicore__ inline void Sigmoid(const FloatTile& result, const FloatTile& x, int32_t count) const {
    AscendC::Abs(second_, x, count);
    VectorBarrier();
    AscendC::Muls(second_, second_, -1.0F, count);
    VectorBarrier();
    AscendC::Exp(second_, second_, count);
    VectorBarrier();
    AscendC::Adds(second_, second_, 1.0F, count);
    AscendC::Mins(first_, x, 0.0F, count);
    VectorBarrier();
    AscendC::Exp(first_, first_, count);
    VectorBarrier();
    AscendC::Div(result, first_, second_, count);
  }

  __aicore__ inline void Silu(const FloatTile& result, const FloatTile& x, int32_t count) const {
    Sigmoid(third_, x, count);
    VectorBarrier();
    AscendC::Maxs(first_, x, -SATURATED, count);
    VectorBarrier();
    AscendC::Mul(result, first_, third_, count);
  }

  /// max(x, 0) - |x| tail(|x|). With t = 1 / (1 + 0.3 x), the normal distribution's tail is
  /// exp(-x^2 / 2) Polynomial(t): the minimax fit that the other back ends use.
  __aicore__ inline void Gelu(const FloatTile& result, const FloatTile& x, int32_t count) const {
    const float coefficients[] = {0.035420198F, -0.155388817F, 0.201704249F, -0.0477585904F,
                                  0.124409281F, 0.101527482F,  0.120431416F, 0.119654782F};
    const FloatTile& magnitude = second_;
    const FloatTile& tail = third_;
    AscendC::Abs(magnitude, x, count);
    VectorBarrier();
    AscendC::Mins(magnitude, magnitude, SATURATED, count);
    VectorBarrier();
    AscendC::Muls(third_, magnitude, 0.3F, count);
    VectorBarrier();
    AscendC::Adds(third_, third_, 1.0F, count);
    AscendC::Duplicate(first_, 1.0F, count);
    VectorBarrier();
    AscendC::Div(first_, first_, third_, count);
    VectorBarrier();
    Polynomial(tail, first_, coefficients, count);
    AscendC::Muls(first_, magnitude, -0.5F, count);
    VectorBarrier();
    AscendC::Mul(first_, first_, magnitude, count);
    VectorBarrier();
    AscendC::Exp(first_, first_, count);
    VectorBarrier();
    AscendC::Mul(first_, first_, tail, count);
    VectorBarrier();
    AscendC::Mul(first_, first_, magnitude, count);
    VectorBarrier();
    AscendC::Maxs(second_, x, 0.0F, count);
    VectorBarrier();
    AscendC::Sub(result, second_, first_, count);
  }

  /// AscendC::Sinh only subtracts exponentials, which cancel near 0. Below 1, this takes the series
  /// as far as x^9, after which less than half an ulp is left.
  __aicore__ inline void Sinh(const FloatTile& result, const FloatTile& x, int32_t count) const {
    const float coefficients[] = {1.0F / 362880, 1.0F / 5040, 1.0F / 120, 1.0F / 6};
    OddSeries(x, coefficients, 1.0F, count);
    const FloatTile& rising = first_;
    const FloatTile& falling = second_;
    const FloatTile& spare = result;
    HalfExp(rising, x, 0.5F, second_, count);
    HalfExp(falling, x, -0.5F, spare, count);
    AscendC::Sub(first_, rising, falling, count);
    VectorBarrier();
    SelectSeries(result, count);
  }

  /// exp(2 * factor * x) / 2, as a square, since exp(x) overflows before sinh(x) does.
  __aicore__ inline static void HalfExp(const FloatTile& result, const FloatTile& x, float factor,
                                        const FloatTile& scratch, int32_t count) {
    AscendC::Muls(result, x, factor, count);
    VectorBarrier();
    AscendC::Exp(result, result, count);
    VectorBarrier();
    AscendC::Muls(scratch, result, 0.5F, count);
    VectorBarrier();
    AscendC::Mul(result, result, scratch, count);
    VectorBarrier();
  }

  FloatTile first_;
  FloatTile second_;
  FloatTile third_;
  ByteTile isSmall_;
  float alpha_ = 0;
};

}  // namespace wavetile_ops
