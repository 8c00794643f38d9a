// The library's routines that keep some of a matrix's elements.
#pragma once

#include "ascendc/kernel/maths.h"
#include "kernel_tiling/kernel_tiling.h"

namespace AscendC {
inline namespace simulated {

/// The mask's rows may be longer than they need be.
struct DropOutShapeInfo {
  uint32_t firstAxis = 0;
  uint32_t srcLastAxis = 0;
  uint32_t maskLastAxis = 0;

  sim::Matrix of(const sim::Local& src) const { return {src, firstAxis, srcLastAxis, srcLastAxis}; }
};
using SelectWithBytesMaskShapeInfo = DropOutShapeInfo;

inline constexpr uint32_t DROPOUT_MODE_BYTE_MISALIGN = 1;
inline constexpr uint32_t DROPOUT_MODE_BYTE_ALIGN = 2;
inline constexpr uint32_t DROPOUT_MODE_BIT_ALIGN = 3;
inline constexpr uint32_t DROPOUT_MODE_BIT_MISALIGN = 4;

/// The mask has a byte for each element, or a bit in the BIT modes. In mode 0 its size tells which.
/// The rest are optional scratch, the probability of keeping an element, and the sizes.
template <class T, bool = false, uint32_t Mode = 0, class... Rest>
void DropOut(const NonDeduced<TensorWithLine<T>>& dst, const LocalTensor<T>& src,
             const LocalTensor<uint8_t>& mask, const Rest&... rest) {
  const DropOutShapeInfo& sizes = simulated_last(rest...);
  sim::Routine call(sizes.of(src.simulated()), {3}, {"DropOut", dst.site});
  const bool has_bits =
      Mode == 0 ? sizes.maskLastAxis < sizes.srcLastAxis : Mode >= DROPOUT_MODE_BIT_ALIGN;
  const int64_t mask_bytes = has_bits ? DivCeil(sizes.srcLastAxis, 8U) : sizes.srcLastAxis;
  const sim::Array bytes =
      call.read({mask.simulated(), sizes.firstAxis, mask_bytes, sizes.maskLastAxis});
  const sim::Array keeps(sizes.firstAxis, sizes.srcLastAxis, [&](int64_t row, int64_t column) {
    if (!has_bits) return bytes(row, column);
    const auto [byte, is_written] = bytes(row, column / 8);
    return sim::Array::Element{1.0 * (static_cast<int>(byte) >> column % 8 & 1), is_written};
  });
  const float scale = 1 / static_cast<float>(std::get<0>(after_scratch(rest...)));
  call.write(dst.tensor, keeps.choose(call.read_like_main(src.simulated()) * scale, 0));
}

/// Prepares the device for the BIT modes. The simulated DropOut needs nothing.
template <class... Scratch>
void DropOutBitModeInit(const Scratch&... /*scratch*/) {}

/// A byte of 0 picks the first source, and any other the second. One of the two is a scalar.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define WAVETILE_SIM_SELECT_BY_BYTES(Name, picked, ...)                                         \
  template <class T, class U, bool ReusesMask = true>                                           \
  void Name(const LocalTensor<T>& dst, __VA_ARGS__, const LocalTensor<U>& mask,                 \
            const LocalTensor<uint8_t>& /*scratch*/, const SelectWithBytesMaskShapeInfo& sizes, \
            sim::Site site = sim::Site()) {                                                     \
    sim::Routine call(sizes.of(src.simulated()), {3}, {#Name, site});                           \
    const sim::Array sources[] = {call.read_main_floats(), static_cast<double>(scalar)};        \
    const sim::Array bytes =                                                                    \
        call.read({mask.simulated(), sizes.firstAxis, sizes.srcLastAxis, sizes.maskLastAxis});  \
    call.write(dst.simulated(), bytes.choose(sources[picked], sources[1 - (picked)]));          \
  }
// NOLINTEND(bugprone-macro-parentheses)
WAVETILE_SIM_SELECT_BY_BYTES(Select, 1, const LocalTensor<T>& src, NonDeduced<T> scalar)
WAVETILE_SIM_SELECT_BY_BYTES(Select, 0, NonDeduced<T> scalar, const LocalTensor<T>& src)
WAVETILE_SIM_SELECT_BY_BYTES(SelectWithBytesMask, 1, const LocalTensor<T>& src,
                             NonDeduced<T> scalar)
WAVETILE_SIM_SELECT_BY_BYTES(SelectWithBytesMask, 0, NonDeduced<T> scalar,
                             const LocalTensor<T>& src)
#undef WAVETILE_SIM_SELECT_BY_BYTES

/// `outter` rows of `n` elements, `inner` apart.
struct TopKInfo {
  int32_t outter = 1;
  int32_t inner = 0;
  int32_t n = 0;
};

/// In the normal mode the rows share one list of indices, and each row of results fills whole
/// blocks. A finished row's indices are all `n`. The rest are optional scratch, k, the tiling, the
/// sizes, and optionally whether it seeks the largest.
template <class T, bool HasIndices = false, bool HasFinished = false, bool ReusesSource = false,
          TopKMode Mode = TopKMode::TOPK_NORMAL, class... Rest>
void TopK(const NonDeduced<TensorWithLine<T>>& values, const LocalTensor<int32_t>& indices,
          const LocalTensor<T>& src, const LocalTensor<int32_t>& srcIndices,
          const LocalTensor<bool>& finished, const Rest&... rest) {
  const auto find = [&](int64_t k, const TopkTiling& /*tiling*/, const TopKInfo& sizes,
                        bool isLargest = true) {
    constexpr bool is_normal = Mode == TopKMode::TOPK_NORMAL;
    const sim::Instruction at{"TopK", values.site};
    sim::require(0 < k && k <= sizes.n && sizes.inner % 32 == 0,
                 "out of range: k must be from 1 to n, and inner a multiple of 32", at);
    sim::Routine call({src.simulated(), sizes.outter, sizes.n, sizes.inner}, {4, 0, 6}, at);
    const sim::Array x = call.read_main_floats();
    const sim::Array numbers =
        HasIndices
            ? call.read({srcIndices.simulated(), is_normal ? 1 : x.rows(), sizes.n, sizes.inner})
            : sim::Array(1, sizes.n, [](int64_t /*row*/, int64_t column) {
                return sim::Array::Element{static_cast<double>(column)};
              });
    const sim::Array ranks = (isLargest ? x : 0 - x).ranking();
    const auto best = [&](const sim::Array& from) {
      return sim::Array(x.rows(), k, [&](int64_t row, int64_t rank) {
        const auto [column, is_written] = ranks(row, rank);
        return sim::Array::Element{from(row, static_cast<int64_t>(column)).value, is_written};
      });
    };
    const sim::Array is_finished = HasFinished ? call.read_column(finished.simulated()) : 0;
    const auto pitch = [&](uint32_t size) {
      return AlignUp(static_cast<uint32_t>(k), is_normal ? ONE_BLK_SIZE / size : 1);
    };
    // The vendor's sample expects the zeros that it has put in each row's padding.
    call.write_rows(values.tensor, best(x), pitch(sizeof(T)));
    call.write_rows(indices.simulated(), is_finished.choose(sizes.n, best(numbers)),
                    pitch(sizeof(int32_t)));
  };
  std::apply(find, after_scratch(rest...));
}

WAVETILE_SIM_BRACED(DropOut, DropOutShapeInfo,
                    (class T, bool IsInitBitMode = false, uint32_t Mode = 0),
                    (T, IsInitBitMode, Mode),
                    (SimulatedResult<T> dst, SimulatedOperand<T> src,
                     SimulatedOperand<uint8_t> mask),
                    (dst, src, mask), (float keepProb, ), (keepProb, ))

// Here the struct need not be the last argument.
#define WAVETILE_SIM_BRACED_TOP_K(...)                                                             \
  template <class T, bool HasIndices = false, bool HasFinished = false, bool ReusesSource = false, \
            TopKMode Mode = TopKMode::TOPK_NORMAL>                                                 \
  void TopK(SimulatedResult<T> values, SimulatedOperand<int32_t> indices, SimulatedOperand<T> src, \
            SimulatedOperand<int32_t> srcIndices, SimulatedOperand<bool> finished, __VA_ARGS__,    \
            const TopkTiling& plan, TopKInfo&& sizes, bool isLargest = true) {                     \
    TopK<T, HasIndices, HasFinished, ReusesSource, Mode>(values, indices, src, srcIndices,         \
                                                         finished, k, plan, sizes, isLargest);     \
  }
WAVETILE_SIM_BRACED_TOP_K(int32_t k)
WAVETILE_SIM_BRACED_TOP_K(SimulatedOperand<uint8_t> /*scratch*/, int32_t k)
#undef WAVETILE_SIM_BRACED_TOP_K

}  // namespace simulated
}  // namespace AscendC
