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

/// By default each result is a pair: the value, then the bits of its lane's number.
template <class T, class Mask>
void WholeReduceMax(const LocalTensor<T>& dst, const LocalTensor<T>& src, const Mask& mask,
                    int32_t repeatTime, int32_t dstRepStride, int32_t srcBlkStride,
                    int32_t srcRepStride, ReduceOrder order = ReduceOrder::ORDER_VALUE_INDEX,
                    sim::Site site = sim::Site()) {
  sim::reduce_repeats(sim::Arithmetic::max, dst.simulated(), dstRepStride,
                      order == ReduceOrder::ORDER_VALUE_INDEX,
                      {src.simulated(), srcBlkStride, srcRepStride},
                      simulated_extent(mask, repeatTime), {"WholeReduceMax", site});
}

template <class T>
void ReduceSum(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& scratch,
               int32_t count, sim::Site site = sim::Site()) {
  sim::reduce(sim::Arithmetic::add, dst.simulated(), src.simulated(), scratch.simulated(), count,
              {"ReduceSum", site});
}

template <class T>
void ReduceMax(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& scratch,
               int32_t count, sim::Site site = sim::Site()) {
  sim::reduce(sim::Arithmetic::max, dst.simulated(), src.simulated(), scratch.simulated(), count,
              {"ReduceMax", site});
}

}  // namespace simulated
}  // namespace AscendC
