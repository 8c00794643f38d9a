// How much scratch the library's routines want. These sizes are stand-ins: the simulated routines
// use none.
#pragma once

#include <numeric>
#include <tuple>
#include <vector>

#include "wavetile/sim/instruction_table.h"

namespace ge {
inline namespace simulated {

class Shape {
 public:
  Shape() = default;
  explicit Shape(std::vector<int64_t> dims) : dims_(std::move(dims)) {}

  size_t GetDimNum() const { return dims_.size(); }
  int64_t GetDim(size_t axis) const { return dims_.at(axis); }
  const std::vector<int64_t>& GetDims() const { return dims_; }
  int64_t GetShapeSize() const {
    return std::reduce(dims_.begin(), dims_.end(), int64_t{1}, std::multiplies());
  }

 private:
  std::vector<int64_t> dims_;
};

}  // namespace simulated
}  // namespace ge

namespace AscendC {
inline namespace simulated {

using TensorShape = ge::Shape;
enum class ReducePattern : uint8_t { AR, RA };

/// Each has arguments of its own, and ends in two results.
template <class... Arguments>
void simulated_results(uint32_t first, uint32_t second, Arguments&... arguments) {
  std::get<sizeof...(Arguments) - 2>(std::tie(arguments...)) = first;
  std::get<sizeof...(Arguments) - 1>(std::tie(arguments...)) = second;
}

// The most is one float for each element, and the least one repeat.
#define WAVETILE_SIM_SIZES(Name, ...)                                                     \
  template <class... Rest>                                                                \
  bool Get##Name##MaxMinTmpSize(const TensorShape& shape, Rest&&... rest) {               \
    simulated_results(static_cast<uint32_t>((shape.GetShapeSize() + 63) / 64 * 256), 256, \
                      rest...);                                                           \
    return true;                                                                          \
  }                                                                                       \
  template <class... Arguments>                                                           \
  void Get##Name##TmpBufferFactorSize(Arguments&&... arguments) {                         \
    simulated_results(1, 0, arguments...);                                                \
  }
WAVETILE_SIM_MATHS_TABLE(WAVETILE_SIM_SIZES)
WAVETILE_SIM_SIZES(Exp, )
WAVETILE_SIM_SIZES(Axpy, )
WAVETILE_SIM_SIZES(Clamp, )
WAVETILE_SIM_SIZES(CumSum, )
WAVETILE_SIM_SIZES(ReduceSum, )
WAVETILE_SIM_SIZES(ReduceMax, )
WAVETILE_SIM_SIZES(ReduceMin, )
WAVETILE_SIM_SIZES(ReduceMean, )
#undef WAVETILE_SIM_SIZES

#define WAVETILE_SIM_ONE_REPEAT(Name)                       \
  template <class... Arguments>                             \
  void Get##Name##MaxMinTmpSize(Arguments&&... arguments) { \
    simulated_results(256, 256, arguments...);              \
  }
WAVETILE_SIM_ONE_REPEAT(Sum)
WAVETILE_SIM_ONE_REPEAT(Mean)
WAVETILE_SIM_ONE_REPEAT(BroadCast)
WAVETILE_SIM_ONE_REPEAT(Arange)
WAVETILE_SIM_ONE_REPEAT(ArithProgression)
#undef WAVETILE_SIM_ONE_REPEAT

template <class Platform>
uint32_t GetConcatTmpSize(const Platform& /*platform*/, uint32_t /*count*/, uint32_t /*typeSize*/) {
  return 0;
}
template <class Platform>
uint32_t GetSortTmpSize(const Platform& /*platform*/, uint32_t count, uint32_t /*typeSize*/) {
  return 8 * count;
}

}  // namespace simulated
}  // namespace AscendC
