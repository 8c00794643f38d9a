#pragma once

#include "ascendc/kernel/vector.h"

namespace AscendC {
inline namespace simulated {

enum class ReduceOrder : uint8_t { ORDER_VALUE_INDEX, ORDER_ONLY_VALUE = 2 };

/// `dstRepStride` counts results.
template <class T, class Mask>
void WholeReduceSum(const LocalTensor<T>& dst, const LocalTensor<T>& src, const Mask& mask,
                    int32_t repeatTime, int32_t dstRepStride, int32_t srcBlkStride,
                    int32_t srcRepStride, sim::Site site = sim::Site()) {
  sim::reduce_repeats(sim::Arithmetic::add, dst.simulated(), dstRepStride, false,
                      {src.simulated(), srcBlkStride, srcRepStride},
                      simulated_extent(mask, repeatTime), {"WholeReduceSum", site});
}

template <class T>
void ReduceSum(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& scratch,
               int32_t count, sim::Site site = sim::Site()) {
  sim::reduce(sim::Arithmetic::add, dst.simulated(), false, {src.simulated()}, scratch.simulated(),
              sim::Extent::of(count), {"ReduceSum", site});
}

template <class T, class Mask>
void ReduceSum(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& scratch,
               const Mask& mask, int32_t repeatTime, int32_t srcRepStride,
               sim::Site site = sim::Site()) {
  sim::reduce(sim::Arithmetic::add, dst.simulated(), false, {src.simulated(), 1, srcRepStride},
              scratch.simulated(), simulated_extent(mask, repeatTime), {"ReduceSum", site});
}

// With an index, which is WholeReduce's default, a result is a pair: the value, then the bits of
// its lane's number.
#define WAVETILE_SIM_EXTREME(Name, arithmetic)                                                     \
  template <class T, class Mask>                                                                   \
  void WholeReduce##Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const Mask& mask,   \
                         int32_t repeatTime, int32_t dstRepStride, int32_t srcBlkStride,           \
                         int32_t srcRepStride, ReduceOrder order = ReduceOrder::ORDER_VALUE_INDEX, \
                         sim::Site site = sim::Site()) {                                           \
    sim::reduce_repeats(sim::Arithmetic::arithmetic, dst.simulated(), dstRepStride,                \
                        order == ReduceOrder::ORDER_VALUE_INDEX,                                   \
                        {src.simulated(), srcBlkStride, srcRepStride},                             \
                        simulated_extent(mask, repeatTime), {"WholeReduce" #Name, site});          \
  }                                                                                                \
  template <class T>                                                                               \
  void Reduce##Name(const LocalTensor<T>& dst, const LocalTensor<T>& src,                          \
                    const LocalTensor<T>& scratch, int32_t count, bool withIndex = false,          \
                    sim::Site site = sim::Site()) {                                                \
    sim::reduce(sim::Arithmetic::arithmetic, dst.simulated(), withIndex, {src.simulated()},        \
                scratch.simulated(), sim::Extent::of(count), {"Reduce" #Name, site});              \
  }

// Here the number of repeats comes before the mask.
#define WAVETILE_SIM_BLOCK_REDUCE(Name, arithmetic)                                                \
  template <class T, class Mask>                                                                   \
  void BlockReduce##Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t repeatTime, \
                         const Mask& mask, int32_t dstRepStride, int32_t srcBlkStride,             \
                         int32_t srcRepStride, sim::Site site = sim::Site()) {                     \
    sim::reduce_blocks(sim::Arithmetic::arithmetic, dst.simulated(), dstRepStride,                 \
                       {src.simulated(), srcBlkStride, srcRepStride},                              \
                       simulated_extent(mask, repeatTime), {"BlockReduce" #Name, site});           \
  }

WAVETILE_SIM_EXTREME(Max, max)
WAVETILE_SIM_EXTREME(Min, min)
WAVETILE_SIM_BLOCK_REDUCE(Sum, add)
WAVETILE_SIM_BLOCK_REDUCE(Max, max)
WAVETILE_SIM_BLOCK_REDUCE(Min, min)

#undef WAVETILE_SIM_EXTREME
#undef WAVETILE_SIM_BLOCK_REDUCE

}  // namespace simulated
}  // namespace AscendC
