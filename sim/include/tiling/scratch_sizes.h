// How much scratch the library's routines want. These sizes are stand-ins: the simulated routines
// use none.
#pragma once

#include <tuple>

#include "graph/operator.h"
#include "kernel_tiling/kernel_tiling.h"
#include "wavetile/sim/instruction_table.h"

// What CANN's tiling headers leak to an operator's host code. Their `half` really has eight bytes.
#ifdef WAVETILE_SIM_LISTS_TILING_DATA
namespace optiling {
using half = double;
}  // namespace optiling
namespace AscendC {
inline constexpr uint32_t BLOCK_CUBE = 16;
inline constexpr uint32_t ONE_BLK_SIZE = 32;
}  // namespace AscendC
#endif

namespace AscendC {
inline namespace simulated {

using TensorShape = ge::Shape;

enum class SortType : uint8_t { RADIX_SORT, MERGE_SORT };
struct SortConfig {
  SortType type = SortType::RADIX_SORT;
  bool isDescend = false;
};

/// Each routine has arguments of its own, and the last two of them receive the sizes.
template <class... Arguments>
void simulated_results(uint32_t first, uint32_t second, Arguments&... arguments) {
  std::get<sizeof...(Arguments) - 2>(std::tie(arguments...)) = first;
  std::get<sizeof...(Arguments) - 1>(std::tie(arguments...)) = second;
}

/// The most is one float for each element, and the least one repeat.
inline uint32_t simulated_most_scratch(const TensorShape& shape) {
  return static_cast<uint32_t>((shape.GetShapeSize() + 63) / 64 * 256);
}

#define WAVETILE_SIM_SIZES(Name, ...)                                       \
  template <class... Rest>                                                  \
  bool Get##Name##MaxMinTmpSize(const TensorShape& shape, Rest&&... rest) { \
    simulated_results(simulated_most_scratch(shape), 256, rest...);         \
    return true;                                                            \
  }                                                                         \
  template <class... Arguments>                                             \
  void Get##Name##TmpBufferFactorSize(Arguments&&... arguments) {           \
    simulated_results(1, 0, arguments...);                                  \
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
WAVETILE_SIM_SIZES(AscendQuant, )
WAVETILE_SIM_SIZES(AscendDequant, )
WAVETILE_SIM_SIZES(AscendAntiQuant, )
WAVETILE_SIM_SIZES(DropOut, )
WAVETILE_SIM_SIZES(Select, )
WAVETILE_SIM_SIZES(SelectWithBytesMask, )
WAVETILE_SIM_SIZES(LayerNorm, )
WAVETILE_SIM_SIZES(LayerNormGrad, )
WAVETILE_SIM_SIZES(LayerNormGradBeta, )
WAVETILE_SIM_SIZES(DeepNorm, )
WAVETILE_SIM_SIZES(Normalize, )
WAVETILE_SIM_SIZES(WelfordUpdate, )
WAVETILE_SIM_SIZES(WelfordFinalize, )
WAVETILE_SIM_SIZES(Pad, )
WAVETILE_SIM_SIZES(Sort, )
WAVETILE_SIM_SIZES(Transpose, )
WAVETILE_SIM_SIZES(ConfusionTranspose, )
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
WAVETILE_SIM_ONE_REPEAT(UnPad)
#undef WAVETILE_SIM_ONE_REPEAT

template <class... Arguments>
bool GetTopKMaxMinTmpSize(Arguments&&... arguments) {
  simulated_results(256, 256, arguments...);
  return true;
}
inline bool GetRmsNormMaxMinTmpSize(const TensorShape& shape, uint32_t /*typeSize*/, uint32_t& most,
                                    uint32_t& least, bool /*isBasicBlock*/ = false) {
  return GetLayerNormMaxMinTmpSize(shape, most, least);
}
inline void GetSwishTmpSize(const TensorShape& shape, uint32_t /*typeSize*/, bool /*reusesSource*/,
                            uint32_t& most, uint32_t& least) {
  GetSwishMaxMinTmpSize(shape, most, least);
}

// These give one of the two sizes each.
#define WAVETILE_SIM_EACH_SIZE(Name)                                                      \
  template <class... Rest>                                                                \
  uint32_t Get##Name##MinTmpSize(const TensorShape& /*shape*/, const Rest&... /*rest*/) { \
    return 256;                                                                           \
  }                                                                                       \
  template <class... Rest>                                                                \
  uint32_t Get##Name##MaxTmpSize(const TensorShape& shape, const Rest&... /*rest*/) {     \
    return simulated_most_scratch(shape);                                                 \
  }
WAVETILE_SIM_EACH_SIZE(AscendAntiQuant)
WAVETILE_SIM_EACH_SIZE(DropOut)
WAVETILE_SIM_EACH_SIZE(Gelu)
WAVETILE_SIM_EACH_SIZE(Select)
WAVETILE_SIM_EACH_SIZE(SelectWithBytesMask)
#undef WAVETILE_SIM_EACH_SIZE

#define WAVETILE_SIM_SOFTMAX_SIZES(Name)                                              \
  template <class... Rest>                                                            \
  uint32_t Get##Name##MinTmpSize(const TensorShape& shape, const Rest&... /*rest*/) { \
    return static_cast<uint32_t>(shape.GetDims().back()) * sizeof(float);             \
  }                                                                                   \
  template <class... Rest>                                                            \
  uint32_t Get##Name##MaxTmpSize(const TensorShape& shape, const Rest&... /*rest*/) { \
    return static_cast<uint32_t>(shape.GetShapeSize()) * sizeof(float);               \
  }
WAVETILE_SIM_SOFTMAX_SIZES(SoftMax)
WAVETILE_SIM_SOFTMAX_SIZES(SoftMaxGrad)
WAVETILE_SIM_SOFTMAX_SIZES(SoftMaxFlash)
WAVETILE_SIM_SOFTMAX_SIZES(SoftMaxFlashV2)
WAVETILE_SIM_SOFTMAX_SIZES(LogSoftMax)
#undef WAVETILE_SIM_SOFTMAX_SIZES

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
