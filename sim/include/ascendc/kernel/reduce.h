// Sums, maxima and minima of pairs, blocks, repeats, whole tensors and a matrix's rows or columns.
#pragma once

#include "ascendc/kernel/maths.h"

namespace AscendC {
inline namespace simulated {

/// In the order of sim::ReduceOutput. An index is stored as the integer bits of its lane's number.
enum class ReduceOrder : uint8_t {
  ORDER_VALUE_INDEX,
  ORDER_INDEX_VALUE,
  ORDER_ONLY_VALUE,
  ORDER_ONLY_INDEX
};
/// In the order of sim::Reduction.
enum class ReduceType : uint8_t { SUM, MAX, MIN };

constexpr sim::ReduceOutput simulated_output(ReduceType type, ReduceOrder order) {
  return type == ReduceType::SUM ? sim::ReduceOutput::value : static_cast<sim::ReduceOutput>(order);
}

// Each of these has a newer name with the type as an argument, and an older one for each type.
// `dstRepStride` counts a repeat's results.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define WAVETILE_SIM_WHOLE_REDUCE(Name, Types, U, type)                                           \
  template <Types, bool SetsMask = true, class Mask>                                              \
  void Name(const LocalTensor<T>& dst, const LocalTensor<U>& src, const Mask& mask,               \
            int32_t repeatTime, int32_t dstRepStride, int32_t srcBlkStride, int32_t srcRepStride, \
            ReduceOrder order = ReduceOrder::ORDER_VALUE_INDEX, sim::Site site = sim::Site()) {   \
    sim::request::WholeReduce{static_cast<sim::Reduction>(type),                                  \
                              dst.simulated(),                                                    \
                              dstRepStride,                                                       \
                              simulated_output(type, order),                                      \
                              {src.simulated(), srcBlkStride, srcRepStride},                      \
                              simulated_extent<SetsMask>(mask, repeatTime),                       \
                              {#Name, site}}                                                      \
        .execute();                                                                               \
  }
#define WAVETILE_SIM_GROUP_REDUCE(Name, Types, U, type, Request, first, second)  \
  template <Types, bool SetsMask = true, class Mask>                             \
  void Name(const LocalTensor<T>& dst, const LocalTensor<U>& src, first, second, \
            int32_t dstRepStride, int32_t srcBlkStride, int32_t srcRepStride,    \
            sim::Site site = sim::Site()) {                                      \
    sim::request::Request{static_cast<sim::Reduction>(type),                     \
                          dst.simulated(),                                       \
                          dstRepStride,                                          \
                          {src.simulated(), srcBlkStride, srcRepStride},         \
                          simulated_extent<SetsMask>(mask, repeatTime),          \
                          {#Name, site}}                                         \
        .execute();                                                              \
  }
#define WAVETILE_SIM_REDUCE(Name, type)                                                          \
  template <class T, bool SetsMask = true>                                                       \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& scratch, \
            int32_t count, bool withIndex = false, sim::Site site = sim::Site()) {               \
    sim::request::Reduce{                                                                        \
        static_cast<sim::Reduction>(type),                                                       \
        dst.simulated(),                                                                         \
        withIndex ? sim::ReduceOutput::value_and_index : sim::ReduceOutput::value,               \
        {src.simulated()},                                                                       \
        scratch.simulated(),                                                                     \
        sim::apply_count(count, SetsMask),                                                       \
        {#Name, site}}                                                                           \
        .execute();                                                                              \
  }                                                                                              \
  template <class T, class Mask>                                                                 \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& scratch, \
            const Mask& mask, int32_t repeatTime, int32_t srcRepStride, bool withIndex = false,  \
            sim::Site site = sim::Site()) {                                                      \
    sim::request::Reduce{                                                                        \
        static_cast<sim::Reduction>(type),                                                       \
        dst.simulated(),                                                                         \
        withIndex ? sim::ReduceOutput::value_and_index : sim::ReduceOutput::value,               \
        {src.simulated(), 1, srcRepStride},                                                      \
        scratch.simulated(),                                                                     \
        simulated_extent(mask, repeatTime),                                                      \
        {#Name, site}}                                                                           \
        .execute();                                                                              \
  }
#define WAVETILE_SIM_PATTERN_REDUCE(Name, type, is_mean)                                           \
  template <class T, class ReducedAxis, bool ReusesSource = false>                                 \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const uint32_t* shape,           \
            bool rowsArePadded, sim::Site site = sim::Site()) {                                    \
    const uint32_t pitch = rowsArePadded ? AlignUp(shape[1], ONE_BLK_SIZE / sizeof(T)) : shape[1]; \
    sim::request::ReduceWithPattern{static_cast<sim::Reduction>(type),                             \
                                    dst.simulated(),                                               \
                                    {src.simulated(), shape[0], shape[1], pitch},                  \
                                    ReducedAxis::is_last,                                          \
                                    (is_mean) ? 1.0 / shape[ReducedAxis::is_last ? 1 : 0] : 1,     \
                                    {#Name, site}}                                                 \
        .execute();                                                                                \
  }                                                                                                \
  template <class T, class ReducedAxis, bool ReusesSource = false>                                 \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src,                                  \
            const LocalTensor<uint8_t>& /*scratch*/, const uint32_t* shape, bool rowsArePadded,    \
            sim::Site site = sim::Site()) {                                                        \
    Name<T, ReducedAxis>(dst, src, shape, rowsArePadded, site);                                    \
  }
// With the older names, the number of repeats comes before the mask.
#define WAVETILE_SIM_REDUCTIONS(Name, type)                                                       \
  WAVETILE_SIM_WHOLE_REDUCE(WholeReduce##Name, class T, T, type)                                  \
  WAVETILE_SIM_GROUP_REDUCE(BlockReduce##Name, class T, T, type, BlockReduce, int32_t repeatTime, \
                            const Mask& mask)                                                     \
  WAVETILE_SIM_REDUCE(Reduce##Name, type)                                                         \
  WAVETILE_SIM_PATTERN_REDUCE(Reduce##Name, type, false)
// NOLINTEND(bugprone-macro-parentheses)

/// R is the axis that is reduced, and A the one that is kept.
namespace Pattern::Reduce {
struct AR {
  static constexpr bool is_last = true;
};
struct RA {
  static constexpr bool is_last = false;
};
}  // namespace Pattern::Reduce

WAVETILE_SIM_REDUCTIONS(Sum, ReduceType::SUM)
WAVETILE_SIM_REDUCTIONS(Max, ReduceType::MAX)
WAVETILE_SIM_REDUCTIONS(Min, ReduceType::MIN)
WAVETILE_SIM_PATTERN_REDUCE(ReduceMean, ReduceType::SUM, true)
WAVETILE_SIM_GROUP_REDUCE(PairReduceSum, class T, T, ReduceType::SUM, PairReduce,
                          int32_t repeatTime, const Mask& mask)
#define WAVETILE_SIM_TYPED ReduceType Type, class T, class U
WAVETILE_SIM_WHOLE_REDUCE(ReduceRepeat, WAVETILE_SIM_TYPED, U, Type)
WAVETILE_SIM_GROUP_REDUCE(ReduceDataBlock, WAVETILE_SIM_TYPED, U, Type, BlockReduce,
                          const Mask& mask, int32_t repeatTime)
WAVETILE_SIM_GROUP_REDUCE(ReducePairElem, WAVETILE_SIM_TYPED, U, Type, PairReduce, const Mask& mask,
                          int32_t repeatTime)

/// WholeReduceSum under an older name, with its arguments in another order. The device ignores
/// `dstBlkStride`.
template <class T, bool SetsMask = true>
void RepeatReduceSum(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t repeatTime,
                     int32_t mask, int32_t /*dstBlkStride*/, int32_t srcBlkStride,
                     int32_t dstRepStride, int32_t srcRepStride, sim::Site site = sim::Site()) {
  WholeReduceSum<T, SetsMask>(dst, src, mask, repeatTime, dstRepStride, srcBlkStride, srcRepStride,
                              ReduceOrder::ORDER_ONLY_VALUE, site);
}

// What the last reduction found over all its repeats.
template <class T>
T GetAccVal(sim::Site site = sim::Site()) {
  return static_cast<T>(sim::request::GetAccVal{nullptr, {"GetAccVal", site}}.execute());
}
/// The older form gives the bits of a float.
inline int64_t GetAccVal(sim::Site site = sim::Site()) {
  return std::bit_cast<uint32_t>(GetAccVal<float>(site));
}
template <class T>
T GetReduceRepeatSumSpr(sim::Site site = sim::Site()) {
  return GetAccVal<T>(site);
}
template <class T>
void GetReduceMaxMinCount(T& value, T& index, sim::Site site = sim::Site()) {
  uint32_t lane = 0;
  value = static_cast<T>(sim::request::GetAccVal{&lane, {"GetReduceMaxMinCount", site}}.execute());
  std::memcpy(&index, &lane, sizeof index);
}
template <class T>
void GetReduceRepeatMaxMinSpr(T& value, T& index, sim::Site site = sim::Site()) {
  GetReduceMaxMinCount(value, index, site);
}

/// `outter` rows of `n` elements, `inner` apart.
struct SumParams {
  uint32_t outter = 1;
  uint32_t inner = 0;
  uint32_t n = 0;
};
using MeanParams = SumParams;

template <class T, class... Rest>
void Sum(const NonDeduced<TensorWithLine<T>>& dst, const LocalTensor<T>& src, const Rest&... rest) {
  const SumParams& rows = simulated_last(rest...);
  sim::request::ReduceWithPattern{
      sim::Reduction::sum, dst.tensor, {src.simulated(), rows.outter, rows.n, rows.inner}, true, 1,
      {"Sum", dst.site}}
      .execute();
}

template <class T, class Sums = T, bool ReusesSource = false, bool IsBasicBlock = false,
          int32_t Axis = -1, class... Rest>
void Mean(const NonDeduced<TensorWithLine<T>>& dst, const LocalTensor<T>& src,
          const Rest&... rest) {
  const MeanParams& rows = simulated_last(rest...);
  sim::request::ReduceWithPattern{sim::Reduction::sum,
                                  dst.tensor,
                                  {src.simulated(), rows.outter, rows.n, rows.inner},
                                  true,
                                  1.0 / rows.n,
                                  {"Mean", dst.site}}
      .execute();
}

enum class CumSumAlgorithm : uint8_t { CUMSUM_ALGORITHM_LINEBYLINE, CUMSUM_ALGORITHM_SKLANSKY };
struct CumSumConfig {
  bool isLastAxis = true;
  bool isReuseSource = false;
  bool outputLastRow = false;
  CumSumAlgorithm algorithm = CumSumAlgorithm::CUMSUM_ALGORITHM_LINEBYLINE;
};
struct CumSumInfo {
  uint32_t outter = 0;
  uint32_t inner = 0;
};
inline constexpr CumSumConfig defaultCumSumConfig{true, false, true};

template <class T, const CumSumConfig& Config = defaultCumSumConfig, class... Rest>
void CumSum(const LocalTensor<T>& dst, const NonDeduced<TensorWithLine<T>>& lastRow,
            const LocalTensor<T>& src, const Rest&... rest) {
  const CumSumInfo& size = simulated_last(rest...);
  const sim::Instruction at{"CumSum", lastRow.site};
  sim::request::CumSum{dst.simulated(),
                       {src.simulated(), size.outter, size.inner, size.inner},
                       Config.isLastAxis,
                       at}
      .execute();
  if (!Config.outputLastRow) return;
  sim::request::Copy{{lastRow.tensor},
                     {dst[(size.outter - 1) * size.inner].simulated()},
                     sim::Extent::of(size.inner),
                     at}
      .execute();
}

WAVETILE_SIM_BRACED(Sum, SumParams, (class T), (T),
                    (SimulatedResult<T> dst, SimulatedOperand<T> src), (dst, src), (), ())
WAVETILE_SIM_BRACED(Mean, MeanParams,
                    (class T, class Sums = T, bool ReusesSource = false, bool IsBasicBlock = false,
                     int32_t Axis = -1),
                    (T, Sums, ReusesSource, IsBasicBlock, Axis),
                    (SimulatedResult<T> dst, SimulatedOperand<T> src), (dst, src), (), ())
WAVETILE_SIM_BRACED(CumSum, CumSumInfo, (class T, const CumSumConfig& Config = defaultCumSumConfig),
                    (T, Config),
                    (SimulatedOperand<T> dst, SimulatedResult<T> lastRow, SimulatedOperand<T> src),
                    (dst, lastRow, src), (), ())

}  // namespace simulated
}  // namespace AscendC
