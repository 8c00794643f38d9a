// Element-wise vector instructions. Each takes a count of elements, or a mask, a number of repeats
// and strides. A mask is a number of lanes, or two words of bits.
#pragma once

#include "ascendc/kernel/tensor.h"

namespace AscendC {
inline namespace simulated {

/// A parameter whose type is not deduced from its argument, and so follows the tensors'.
template <class T>
using NonDeduced = std::common_type_t<T>;

/// Strides are start to start, in 32-byte blocks.
struct UnaryRepeatParams {
  sim::Field dstBlkStride = 1;
  sim::Field srcBlkStride = 1;
  sim::Field dstRepStride = 8;
  sim::Field srcRepStride = 8;
  bool halfBlock = false;
  uint32_t blockNumber = 8;

  sim::Strided of_dst(const sim::Local& tensor) const {
    return {tensor, dstBlkStride, dstRepStride, 16, 8};
  }
  sim::Strided of_src(const sim::Local& tensor) const {
    return {tensor, srcBlkStride, srcRepStride, 16, 8};
  }
};

struct BinaryRepeatParams {
  sim::Field dstBlkStride = 1;
  sim::Field src0BlkStride = 1;
  sim::Field src1BlkStride = 1;
  sim::Field dstRepStride = 8;
  sim::Field src0RepStride = 8;
  sim::Field src1RepStride = 8;
  uint32_t blockNumber = 8;

  sim::Strided of_dst(const sim::Local& tensor) const {
    return {tensor, dstBlkStride, dstRepStride, 8, 8};
  }
  sim::Strided of_src(const sim::Local& tensor) const {
    return {tensor, src0BlkStride, src0RepStride, 8, 8};
  }
  std::array<sim::Strided, 2> of_sources(const sim::Local& src0, const sim::Local& src1) const {
    return {of_src(src0), {src1, src1BlkStride, src1RepStride, 8, 8}};
  }
};

template <bool SetsMask = true, class Mask>
sim::Extent simulated_extent(const Mask& mask, int64_t repeats) {
  if constexpr (std::is_array_v<Mask> || std::is_pointer_v<Mask>) {
    // An array of a single word is enough for a type that has at most 64 lanes.
    const uint64_t bits[] = {mask[0],
                             std::extent_v<Mask> == 1 ? 0 : mask[std::extent_v<Mask> != 1]};
    return sim::apply_mask(sim::Extent::of(bits, repeats), SetsMask);
  } else {
    return sim::apply_mask(sim::Extent::of(static_cast<uint64_t>(mask), repeats), SetsMask);
  }
}

// The mask register, for the instructions whose `isSetMask` is false.
enum class MaskMode : uint8_t { NORMAL, COUNTER };

inline void SetMaskCount(sim::Site site = sim::Site()) {
  sim::request::SetMaskCount{{"SetMaskCount", site}}.execute();
}
inline void SetMaskNorm() { sim::request::SetMaskNorm{}.execute(); }
template <class T, MaskMode = MaskMode::NORMAL>
void SetVectorMask(uint64_t maskHigh, uint64_t maskLow, sim::Site site = sim::Site()) {
  sim::request::SetVectorMask{{sim::Extent::Form::lane_bits, 0, {maskLow, maskHigh}},
                              {"SetVectorMask", site}}
      .execute();
}
template <class T, MaskMode Mode = MaskMode::NORMAL>
void SetVectorMask(int32_t len, sim::Site site = sim::Site()) {
  const auto lanes = static_cast<uint64_t>(len);
  Mode == MaskMode::COUNTER
      ? SetVectorMask<T>(0, lanes, site)
      : sim::request::SetVectorMask{sim::Extent::of(lanes, 0), {"SetVectorMask", site}}.execute();
}
/// The library's internal names for those, which operators use too.
struct AscendCUtils {
  template <class T, class... Mask>
  static void SetMask(Mask... mask) {
    SetVectorMask<T>(mask...);
  }
  template <class T>
  static void SetMaskCount(sim::Site site = sim::Site()) {
    AscendC::SetMaskCount(site);
  }
  template <class T>
  static void SetMaskNorm() {
    sim::request::SetMaskNorm{}.execute();
  }
  /// The simulated vector unit always overflows to infinity.
  static void SetOverflow(uint64_t /*saturates*/) {}
  static constexpr int32_t GetC0Size() { return ONE_BLK_SIZE; }
  static constexpr int32_t GetC0Count(int32_t typeSize) { return GetC0Size() / typeSize; }
  static void ResetMask() { SetVectorMask<half>(FULL_MASK, FULL_MASK); }
};
inline void ResetMask() { AscendCUtils::ResetMask(); }

inline void simulate(sim::Operation operation, const sim::Local& dst, const sim::Local& src,
                     const void* scalar, const sim::Extent& extent,
                     const UnaryRepeatParams& strides, const sim::Instruction& at) {
  const sim::Strided sources[] = {strides.of_src(src)};
  sim::request::BasicInstruction{operation, strides.of_dst(dst), {sources, scalar}, extent, at}
      .execute();
}

inline void simulate(sim::Operation operation, const sim::Local& dst, const sim::Local& src0,
                     const sim::Local& src1, const sim::Extent& extent,
                     const BinaryRepeatParams& strides, const sim::Instruction& at) {
  sim::request::BasicInstruction{
      operation, strides.of_dst(dst), {strides.of_sources(src0, src1)}, extent, at}
      .execute();
}

// Defines a row's overloads. `Types` declares T, the destination's type, and `U` is the
// sources' type. An overload that returns `Void` has no `site`, so that a kernel can take the
// function's address. No call chooses it, because `Void` cannot be deduced.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define WAVETILE_SIM_COMMA ,
#define WAVETILE_SIM_FORMS(Name, Types, U, Strides, second_parameter, second_argument)            \
  template <Types, bool SetsMask = true>                                                          \
  void Name(const LocalTensor<T>& dst, const LocalTensor<U>& src,                                 \
            second_parameter const int32_t& count, sim::Site site = sim::Site()) {                \
    simulate(sim::Operation::Name, dst.simulated(), src.simulated(), second_argument,             \
             sim::apply_count(count, SetsMask), Strides(), {#Name, site});                        \
  }                                                                                               \
  template <Types, bool SetsMask = true, class Void>                                              \
  Void Name(const LocalTensor<T>& dst, const LocalTensor<U>& src,                                 \
            second_parameter const int32_t& count) {                                              \
    simulate(sim::Operation::Name, dst.simulated(), src.simulated(), second_argument,             \
             sim::apply_count(count, SetsMask), Strides(),                                        \
             {#Name, sim::site_of_call(__builtin_return_address(0))});                            \
  }                                                                                               \
  template <Types, bool SetsMask = true, class Mask>                                              \
  void Name(const LocalTensor<T>& dst, const LocalTensor<U>& src,                                 \
            second_parameter const Mask& mask, int64_t repeatTime, const Strides& strides,        \
            sim::Site site = sim::Site()) {                                                       \
    simulate(sim::Operation::Name, dst.simulated(), src.simulated(), second_argument,             \
             simulated_extent<SetsMask>(mask, repeatTime), strides, {#Name, site});               \
  }                                                                                               \
  template <Types, bool SetsMask = true, class Void>                                              \
  Void Name(const LocalTensor<T>& dst, const LocalTensor<U>& src, second_parameter uint64_t mask, \
            uint8_t repeatTime, const Strides& strides) {                                         \
    simulate(sim::Operation::Name, dst.simulated(), src.simulated(), second_argument,             \
             simulated_extent<SetsMask>(mask, repeatTime), strides,                               \
             {#Name, sim::site_of_call(__builtin_return_address(0))});                            \
  }
// NOLINTEND(bugprone-macro-parentheses)

// The table's forms.
#define WAVETILE_SIM_UNARY(Name) WAVETILE_SIM_FORMS(Name, class T, T, UnaryRepeatParams, , nullptr)
#define WAVETILE_SIM_BINARY(Name)                          \
  WAVETILE_SIM_FORMS(Name, class T, T, BinaryRepeatParams, \
                     const LocalTensor<T>& src1 WAVETILE_SIM_COMMA, src1.simulated())
#define WAVETILE_SIM_FOLDING WAVETILE_SIM_BINARY
#define WAVETILE_SIM_BINARY_ACCUM WAVETILE_SIM_BINARY
#define WAVETILE_SIM_MIXED_ACCUM(Name)                                                \
  WAVETILE_SIM_FORMS(Name, class T WAVETILE_SIM_COMMA class U, U, BinaryRepeatParams, \
                     const LocalTensor<U>& src1 WAVETILE_SIM_COMMA, src1.simulated())
#define WAVETILE_SIM_NARROWING WAVETILE_SIM_MIXED_ACCUM
#define WAVETILE_SIM_SCALAR(Name)                         \
  WAVETILE_SIM_FORMS(Name, class T, T, UnaryRepeatParams, \
                     const NonDeduced<T>& scalar WAVETILE_SIM_COMMA, &scalar)
#define WAVETILE_SIM_SHIFT WAVETILE_SIM_SCALAR
#define WAVETILE_SIM_SCALAR_ACCUM(Name)                                              \
  WAVETILE_SIM_FORMS(Name, class T WAVETILE_SIM_COMMA class U, U, UnaryRepeatParams, \
                     const NonDeduced<U>& scalar WAVETILE_SIM_COMMA, &scalar)

#define WAVETILE_SIM_DECLARE(Name, form, ...) WAVETILE_SIM_##form(Name)
WAVETILE_SIM_BASIC_TABLE(WAVETILE_SIM_DECLARE)

/// The result of an operator such as +. Assigning it runs the instruction over the whole tensor.
template <class T>
struct PendingInstruction {
  void simulate_into(const LocalTensor<T>& dst) const {
    simulate(operation, dst.simulated(), src0, src1, sim::apply_count(dst.GetSize()),
             BinaryRepeatParams(), at);
  }

  sim::Operation operation;
  sim::Local src0;
  sim::Local src1;
  sim::Instruction at;
};

/// A tensor argument with the caller's source line. It is for operators and variadic functions,
/// which cannot have a last parameter that defaults to the line.
template <class T>
struct TensorWithLine {
  TensorWithLine(const LocalTensor<T>& given, sim::Site caller = sim::Site())
      : tensor(given.simulated()), site(caller) {}
  sim::Local tensor;
  sim::Site site;
};

#define WAVETILE_SIM_OPERATOR(symbol, Name)                                           \
  template <class T>                                                                  \
  PendingInstruction<T> operator symbol(const LocalTensor<T>& src0,                   \
                                        const NonDeduced<TensorWithLine<T>>& src1) {  \
    return {sim::Operation::Name, src0.simulated(), src1.tensor, {#Name, src1.site}}; \
  }
WAVETILE_SIM_OPERATOR(+, Add)
WAVETILE_SIM_OPERATOR(-, Sub)
WAVETILE_SIM_OPERATOR(*, Mul)
WAVETILE_SIM_OPERATOR(/, Div)
WAVETILE_SIM_OPERATOR(&, And)
WAVETILE_SIM_OPERATOR(|, Or)
#undef WAVETILE_SIM_OPERATOR

template <class To, class From>
void Cast(const LocalTensor<To>& dst, const LocalTensor<From>& src, const RoundMode& mode,
          uint32_t count, sim::Site site = sim::Site()) {
  sim::request::Cast{{dst.simulated()},
                     {src.simulated()},
                     static_cast<sim::Rounding>(mode),
                     sim::apply_count(count),
                     {"Cast", site}}
      .execute();
}

template <class To, class From, bool SetsMask = true, class Mask>
void Cast(const LocalTensor<To>& dst, const LocalTensor<From>& src, const RoundMode& mode,
          const Mask& mask, int64_t repeatTime, const UnaryRepeatParams& strides,
          sim::Site site = sim::Site()) {
  sim::request::Cast{strides.of_dst(dst.simulated()),
                     strides.of_src(src.simulated()),
                     static_cast<sim::Rounding>(mode),
                     simulated_extent<SetsMask>(mask, repeatTime),
                     {"Cast", site}}
      .execute();
}

inline void SetDeqScale(half scale) { sim::request::SetDeqScale{scale}.execute(); }

template <class T>
void CreateVecIndex(const LocalTensor<T>& dst, const NonDeduced<T>& firstValue, uint32_t count,
                    sim::Site site = sim::Site()) {
  sim::request::CreateVecIndex{{dst.simulated()},
                               static_cast<double>(firstValue),
                               1,
                               sim::apply_count(count),
                               {"CreateVecIndex", site}}
      .execute();
}

template <class T, class Mask>
void CreateVecIndex(const LocalTensor<T>& dst, const NonDeduced<T>& firstValue, const Mask& mask,
                    int64_t repeatTime, int64_t dstBlkStride, int64_t dstRepStride,
                    sim::Site site = sim::Site()) {
  sim::request::CreateVecIndex{{dst.simulated(), dstBlkStride, dstRepStride, 16, 8},
                               static_cast<double>(firstValue),
                               1,
                               simulated_extent(mask, repeatTime),
                               {"CreateVecIndex", site}}
      .execute();
}

template <class T>
void Arange(const LocalTensor<T>& dst, NonDeduced<T> firstValue, NonDeduced<T> diffValue,
            int32_t count, sim::Site site = sim::Site()) {
  // The library has the scalar unit write up to a data block, so that much may start anywhere.
  if (dst.simulated().offset % ONE_BLK_SIZE != 0 &&
      static_cast<uint32_t>(count) <= ONE_BLK_SIZE / sizeof(T)) {
    sim::order_pipes(sim::Pipe::vector, sim::Pipe::scalar);
    for (uint32_t i = 0; i < static_cast<uint32_t>(count); ++i)
      dst.SetValue(
          i, static_cast<T>(static_cast<double>(firstValue) + static_cast<double>(diffValue) * i),
          site);
    return sim::order_pipes(sim::Pipe::scalar, sim::Pipe::vector);
  }
  sim::request::CreateVecIndex{{dst.simulated()},
                               static_cast<double>(firstValue),
                               static_cast<double>(diffValue),
                               sim::apply_count(count),
                               {"Arange", site}}
      .execute();
}

/// Arange's older name.
template <class T>
void ArithProgression(const LocalTensor<T>& dst, NonDeduced<T> firstValue, NonDeduced<T> diffValue,
                      int32_t count, sim::Site site = sim::Site()) {
  Arange(dst, firstValue, diffValue, count, site);
}

}  // namespace simulated
}  // namespace AscendC
