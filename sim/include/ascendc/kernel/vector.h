// Element-wise vector instructions. Each takes a count of elements, or a mask, a number of repeats
// and strides. A mask is a number of lanes, or two words of bits.
#pragma once

#include "ascendc/kernel/tensor.h"
#include "wavetile/sim/vector_instructions.h"

namespace AscendC {
inline namespace simulated {

/// A parameter that takes its type from the tensors.
template <class T>
using Exactly = std::common_type_t<T>;

/// Strides are start to start, in 32-byte blocks.
struct UnaryRepeatParams {
  uint16_t dstBlkStride = 1;
  uint16_t srcBlkStride = 1;
  uint8_t dstRepStride = 8;
  uint8_t srcRepStride = 8;
};

struct BinaryRepeatParams {
  uint8_t dstBlkStride = 1;
  uint8_t src0BlkStride = 1;
  uint8_t src1BlkStride = 1;
  uint8_t dstRepStride = 8;
  uint8_t src0RepStride = 8;
  uint8_t src1RepStride = 8;
};

template <class Mask>
sim::Extent simulated_extent(const Mask& mask, int64_t repeats) {
  if constexpr (std::is_integral_v<Mask>) {
    return sim::Extent::of(static_cast<uint64_t>(mask), repeats);
  } else {
    return sim::Extent::of(&mask[0], repeats);
  }
}

inline void simulate(sim::Arithmetic arithmetic, const sim::Local& dst, const sim::Local& src,
                     const void* scalar, const sim::Extent& extent,
                     const UnaryRepeatParams& strides, const sim::Instruction& at) {
  const sim::Strided sources[] = {{src, strides.srcBlkStride, strides.srcRepStride}};
  sim::compute(arithmetic, {dst, strides.dstBlkStride, strides.dstRepStride}, {sources, scalar},
               extent, at);
}

inline void simulate(sim::Arithmetic arithmetic, const sim::Local& dst, const sim::Local& src0,
                     const sim::Local& src1, const sim::Extent& extent,
                     const BinaryRepeatParams& strides, const sim::Instruction& at) {
  const sim::Strided sources[] = {{src0, strides.src0BlkStride, strides.src0RepStride},
                                  {src1, strides.src1BlkStride, strides.src1RepStride}};
  sim::compute(arithmetic, {dst, strides.dstBlkStride, strides.dstRepStride}, {sources}, extent,
               at);
}

#define WAVETILE_SIM_COMMA ,
// NOLINTBEGIN(bugprone-macro-parentheses)
#define WAVETILE_SIM_FORMS(Name, arithmetic, Strides, second_parameter, second_argument)     \
  template <class T>                                                                         \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src,                            \
            second_parameter const int32_t& count, sim::Site site = sim::Site()) {           \
    simulate(sim::Arithmetic::arithmetic, dst.simulated(), src.simulated(), second_argument, \
             sim::Extent::of(count), Strides(), {#Name, site});                              \
  }                                                                                          \
  template <class T, class Mask>                                                             \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src,                            \
            second_parameter const Mask& mask, uint8_t repeatTime, const Strides& strides,   \
            sim::Site site = sim::Site()) {                                                  \
    simulate(sim::Arithmetic::arithmetic, dst.simulated(), src.simulated(), second_argument, \
             simulated_extent(mask, repeatTime), strides, {#Name, site});                    \
  }
// NOLINTEND(bugprone-macro-parentheses)
#define WAVETILE_SIM_UNARY(Name, arithmetic) \
  WAVETILE_SIM_FORMS(Name, arithmetic, UnaryRepeatParams, , nullptr)
#define WAVETILE_SIM_BINARY(Name, arithmetic)              \
  WAVETILE_SIM_FORMS(Name, arithmetic, BinaryRepeatParams, \
                     const LocalTensor<T>& src1 WAVETILE_SIM_COMMA, src1.simulated())
#define WAVETILE_SIM_WITH_SCALAR(Name, arithmetic)        \
  WAVETILE_SIM_FORMS(Name, arithmetic, UnaryRepeatParams, \
                     const Exactly<T>& scalar WAVETILE_SIM_COMMA, &scalar)

WAVETILE_SIM_UNARY(Exp, exp)
WAVETILE_SIM_UNARY(Ln, ln)
WAVETILE_SIM_UNARY(Sqrt, sqrt)
WAVETILE_SIM_UNARY(Abs, abs)
WAVETILE_SIM_BINARY(Add, add)
WAVETILE_SIM_BINARY(Sub, sub)
WAVETILE_SIM_BINARY(Mul, mul)
WAVETILE_SIM_BINARY(Div, div)
WAVETILE_SIM_BINARY(Max, max)
WAVETILE_SIM_BINARY(Min, min)
WAVETILE_SIM_WITH_SCALAR(Adds, add)
WAVETILE_SIM_WITH_SCALAR(Muls, mul)
WAVETILE_SIM_WITH_SCALAR(Maxs, max)
WAVETILE_SIM_WITH_SCALAR(Mins, min)
WAVETILE_SIM_WITH_SCALAR(LeakyRelu, leaky_relu)

template <class T>
void Relu(const LocalTensor<T>& dst, const LocalTensor<T>& src, const int32_t& count,
          sim::Site site = sim::Site()) {
  const T zero{};
  simulate(sim::Arithmetic::max, dst.simulated(), src.simulated(), &zero, sim::Extent::of(count),
           {}, {"Relu", site});
}

#undef WAVETILE_SIM_UNARY
#undef WAVETILE_SIM_BINARY
#undef WAVETILE_SIM_WITH_SCALAR
#undef WAVETILE_SIM_FORMS
#undef WAVETILE_SIM_COMMA

/// In the order of sim::Rounding.
enum class RoundMode : uint8_t {
  CAST_NONE,
  CAST_RINT,
  CAST_FLOOR,
  CAST_CEIL,
  CAST_ROUND,
  CAST_TRUNC,
  CAST_ODD
};

template <class To, class From>
void Cast(const LocalTensor<To>& dst, const LocalTensor<From>& src, const RoundMode& mode,
          uint32_t count, sim::Site site = sim::Site()) {
  sim::cast(dst.simulated(), src.simulated(), static_cast<sim::Rounding>(mode), count,
            {"Cast", site});
}

template <class T>
void CreateVecIndex(const LocalTensor<T>& dst, const T& firstValue, uint32_t count,
                    sim::Site site = sim::Site()) {
  sim::count_up(dst.simulated(), &firstValue, count, {"CreateVecIndex", site});
}

}  // namespace simulated
}  // namespace AscendC
