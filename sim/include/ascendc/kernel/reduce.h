// Sums, maxima and minima: of pairs, blocks, repeats, whole tensors and the lines of a matrix.
#pragma once

#include "ascendc/kernel/maths.h"

namespace AscendC {
inline namespace simulated {

/// As sim::Report. An index is the bits of its lane's number.
enum class ReduceOrder : uint8_t {
  ORDER_VALUE_INDEX,
  ORDER_INDEX_VALUE,
  ORDER_ONLY_VALUE,
  ORDER_ONLY_INDEX
};
enum class ReduceType : uint8_t { SUM, MAX, MIN };  // As sim::Reduction.

constexpr sim::Report simulated_report(ReduceType type, ReduceOrder order) {
  return type == ReduceType::SUM ? sim::Report::value : static_cast<sim::Report>(order);
}

// Each of these has a newer name with the type as an argument, and an older one for each type.
// `dstRepStride` counts a repeat's results.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define WAVETILE_SIM_OF_REPEATS(Name, Types, U, type)                                             \
  template <Types, bool SetsMask = true, class Mask>                                              \
  void Name(const LocalTensor<T>& dst, const LocalTensor<U>& src, const Mask& mask,               \
            int32_t repeatTime, int32_t dstRepStride, int32_t srcBlkStride, int32_t srcRepStride, \
            ReduceOrder order = ReduceOrder::ORDER_VALUE_INDEX, sim::Site site = sim::Site()) {   \
    sim::reduce_repeats(static_cast<sim::Reduction>(type), dst.simulated(), dstRepStride,         \
                        simulated_report(type, order),                                            \
                        {src.simulated(), srcBlkStride, srcRepStride},                            \
                        simulated_extent<SetsMask>(mask, repeatTime), {#Name, site});             \
  }
#define WAVETILE_SIM_OF_GROUPS(Name, Types, U, type, by_blocks, first, second)        \
  template <Types, bool SetsMask = true, class Mask>                                  \
  void Name(const LocalTensor<T>& dst, const LocalTensor<U>& src, first, second,      \
            int32_t dstRepStride, int32_t srcBlkStride, int32_t srcRepStride,         \
            sim::Site site = sim::Site()) {                                           \
    sim::reduce_groups(static_cast<sim::Reduction>(type), by_blocks, dst.simulated(), \
                       dstRepStride, {src.simulated(), srcBlkStride, srcRepStride},   \
                       simulated_extent<SetsMask>(mask, repeatTime), {#Name, site});  \
  }
#define WAVETILE_SIM_OF_ALL(Name, type)                                                           \
  template <class T, bool SetsMask = true>                                                        \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& scratch,  \
            int32_t count, bool withIndex = false, sim::Site site = sim::Site()) {                \
    sim::reduce(static_cast<sim::Reduction>(type), dst.simulated(),                               \
                withIndex ? sim::Report::value_and_index : sim::Report::value, {src.simulated()}, \
                scratch.simulated(), sim::counted(count, SetsMask), {#Name, site});               \
  }                                                                                               \
  template <class T, class Mask>                                                                  \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& scratch,  \
            const Mask& mask, int32_t repeatTime, int32_t srcRepStride, bool withIndex = false,   \
            sim::Site site = sim::Site()) {                                                       \
    sim::reduce(static_cast<sim::Reduction>(type), dst.simulated(),                               \
                withIndex ? sim::Report::value_and_index : sim::Report::value,                    \
                {src.simulated(), 1, srcRepStride}, scratch.simulated(),                          \
                simulated_extent(mask, repeatTime), {#Name, site});                               \
  }
#define WAVETILE_SIM_OF_LINES(Name, type, is_mean)                                                 \
  template <class T, class Lines, bool ReusesSource = false>                                       \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const uint32_t* shape,           \
            bool rowsArePadded, sim::Site site = sim::Site()) {                                    \
    const uint32_t pitch = rowsArePadded ? AlignUp(shape[1], ONE_BLK_SIZE / sizeof(T)) : shape[1]; \
    sim::reduce_matrix(static_cast<sim::Reduction>(type), dst.simulated(),                         \
                       {src.simulated(), shape[0], shape[1], pitch}, Lines::are_rows,              \
                       (is_mean) ? 1.0 / shape[Lines::are_rows ? 1 : 0] : 1, {#Name, site});       \
  }                                                                                                \
  template <class T, class Lines, bool ReusesSource = false>                                       \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src,                                  \
            const LocalTensor<uint8_t>& /*scratch*/, const uint32_t* shape, bool rowsArePadded,    \
            sim::Site site = sim::Site()) {                                                        \
    Name<T, Lines>(dst, src, shape, rowsArePadded, site);                                          \
  }
// With the older names, the number of repeats comes before the mask.
#define WAVETILE_SIM_REDUCTIONS(Name, type)                                             \
  WAVETILE_SIM_OF_REPEATS(WholeReduce##Name, class T, T, type)                          \
  WAVETILE_SIM_OF_GROUPS(BlockReduce##Name, class T, T, type, true, int32_t repeatTime, \
                         const Mask& mask)                                              \
  WAVETILE_SIM_OF_ALL(Reduce##Name, type)                                               \
  WAVETILE_SIM_OF_LINES(Reduce##Name, type, false)
// NOLINTEND(bugprone-macro-parentheses)

/// R is the axis that is reduced, and A the one that is kept.
namespace Pattern::Reduce {
struct AR {
  static constexpr bool are_rows = true;
};
struct RA {
  static constexpr bool are_rows = false;
};
}  // namespace Pattern::Reduce

WAVETILE_SIM_REDUCTIONS(Sum, ReduceType::SUM)
WAVETILE_SIM_REDUCTIONS(Max, ReduceType::MAX)
WAVETILE_SIM_REDUCTIONS(Min, ReduceType::MIN)
WAVETILE_SIM_OF_LINES(ReduceMean, ReduceType::SUM, true)
WAVETILE_SIM_OF_GROUPS(PairReduceSum, class T, T, ReduceType::SUM, false, int32_t repeatTime,
                       const Mask& mask)
#define WAVETILE_SIM_TYPED ReduceType Type, class T, class U
WAVETILE_SIM_OF_REPEATS(ReduceRepeat, WAVETILE_SIM_TYPED, U, Type)
WAVETILE_SIM_OF_GROUPS(ReduceDataBlock, WAVETILE_SIM_TYPED, U, Type, true, const Mask& mask,
                       int32_t repeatTime)
WAVETILE_SIM_OF_GROUPS(ReducePairElem, WAVETILE_SIM_TYPED, U, Type, false, const Mask& mask,
                       int32_t repeatTime)

// What the last reduction found over all its repeats.
template <class T>
T GetAccVal(sim::Site site = sim::Site()) {
  return static_cast<T>(sim::last_reduction(nullptr, {"GetAccVal", site}));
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
  value = static_cast<T>(sim::last_reduction(&lane, {"GetReduceMaxMinCount", site}));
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
void Sum(const Exactly<Placed<T>>& dst, const LocalTensor<T>& src, const Rest&... rest) {
  const SumParams& rows = simulated_last(rest...);
  sim::reduce_matrix(sim::Reduction::sum, dst.tensor,
                     {src.simulated(), rows.outter, rows.n, rows.inner}, true, 1,
                     {"Sum", dst.site});
}

template <class T, class Sums = T, class... Rest>
void Mean(const Exactly<Placed<T>>& dst, const LocalTensor<T>& src, const Rest&... rest) {
  const MeanParams& rows = simulated_last(rest...);
  sim::reduce_matrix(sim::Reduction::sum, dst.tensor,
                     {src.simulated(), rows.outter, rows.n, rows.inner}, true, 1.0 / rows.n,
                     {"Mean", dst.site});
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
void CumSum(const LocalTensor<T>& dst, const Exactly<Placed<T>>& lastRow, const LocalTensor<T>& src,
            const Rest&... rest) {
  const CumSumInfo& size = simulated_last(rest...);
  const sim::Instruction at{"CumSum", lastRow.site};
  sim::sum_cumulatively(dst.simulated(), {src.simulated(), size.outter, size.inner, size.inner},
                        Config.isLastAxis, at);
  if (!Config.outputLastRow) return;
  sim::copy_lanes({lastRow.tensor}, {dst[(size.outter - 1) * size.inner].simulated()},
                  sim::Extent::of(size.inner), at);
}

}  // namespace simulated
}  // namespace AscendC
