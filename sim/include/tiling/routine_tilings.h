// The host's functions that fill in a routine's tiling. Here they only record the sizes.
#pragma once

#include "tiling/scratch_sizes.h"

namespace AscendC {
inline namespace simulated {

inline uint32_t simulated_size(const TensorShape& shape, size_t axis) {
  return static_cast<uint32_t>(shape.GetDims().at(axis));
}

inline void SoftMaxTilingFunc(const TensorShape& shape, uint32_t typeSize,
                              uint32_t /*scratchBytes*/, SoftMaxTiling& tiling,
                              bool /*isFront*/ = false) {
  const uint32_t columns = simulated_size(shape, shape.GetDims().size() - 1);
  const uint32_t rows = static_cast<uint32_t>(shape.GetShapeSize()) / std::max(columns, 1U);
  tiling = tiling::simulated_softmax_tiling(rows, columns, typeSize);
}
template <class... Flag>
void SoftMaxGradTilingFunc(const TensorShape& shape, uint32_t typeSize, uint32_t scratchBytes,
                           SoftMaxTiling& tiling, Flag... /*flags*/) {
  SoftMaxTilingFunc(shape, typeSize, scratchBytes, tiling);
}
inline void LogSoftMaxTilingFunc(const TensorShape& shape, uint32_t typeSize, uint32_t scratchBytes,
                                 SoftMaxTiling& tiling) {
  SoftMaxTilingFunc(shape, typeSize, scratchBytes, tiling);
}
template <class... Flag>
void SoftMaxFlashV2TilingFunc(const TensorShape& shape, uint32_t /*typeSize*/, uint32_t sumSize,
                              uint32_t scratchBytes, SoftMaxTiling& tiling, Flag... /*flags*/) {
  SoftMaxTilingFunc(shape, sumSize, scratchBytes, tiling);
}

/// `shape` starts with B, S and H.
template <class Tiling>
void simulated_fill(Tiling& tiling, const TensorShape& shape, uint32_t unpadded) {
  tiling.bLength = simulated_size(shape, 0);
  tiling.sLength = simulated_size(shape, 1);
  tiling.hLength = simulated_size(shape, 2);
  tiling.originalHLength = unpadded;
}

// These shapes have a fourth size, which is H before its padding.
#define WAVETILE_SIM_NORM_TILING(Name)                                                     \
  inline void Get##Name##NDTilingInfo(const TensorShape& shape, uint32_t /*scratchBytes*/, \
                                      uint32_t /*typeSize*/, bool /*reusesSource*/,        \
                                      Name##Tiling& tiling) {                              \
    simulated_fill(tiling, shape, simulated_size(shape, 3));                               \
  }
WAVETILE_SIM_NORM_TILING(LayerNorm)
WAVETILE_SIM_NORM_TILING(LayerNormGrad)
WAVETILE_SIM_NORM_TILING(LayerNormGradBeta)
#undef WAVETILE_SIM_NORM_TILING

inline void GetLayerNormNDTilingInfo(const TensorShape& shape, uint32_t /*scratchBytes*/,
                                     uint32_t /*typeSize*/, bool /*reusesSource*/,
                                     bool /*givesRstd*/, LayerNormSeparateTiling& tiling) {
  tiling.aLength = simulated_size(shape, 0);
  tiling.rLength = simulated_size(shape, 1);
}

inline bool GetRmsNormTilingInfo(const TensorShape& shape, const TensorShape& unpadded,
                                 uint32_t /*scratchBytes*/, uint32_t /*typeSize*/,
                                 RmsNormTiling& tiling, bool /*isBasicBlock*/ = false) {
  simulated_fill(tiling, shape, simulated_size(unpadded, 2));
  return true;
}

inline bool GetDeepNormTilingInfo(const TensorShape& shape, const TensorShape& unpadded,
                                  uint32_t /*scratchBytes*/, uint32_t /*typeSize*/,
                                  bool /*reusesSource*/, bool /*isBasicBlock*/,
                                  DeepNormTiling& tiling) {
  simulated_fill(tiling, shape, simulated_size(unpadded, 2));
  return true;
}

inline void PadTilingFunc(const TensorShape& shape, const TensorShape& unpadded,
                          uint32_t /*scratchBytes*/, uint32_t /*typeSize*/, PadTiling& tiling) {
  tiling.srcHeight = simulated_size(shape, 0);
  tiling.srcWidth = simulated_size(shape, 1);
  tiling.srcOriWidth = simulated_size(unpadded, 1);
}

inline void UnPadTilingFunc(const TensorShape& shape, uint32_t /*scratchBytes*/,
                            uint32_t /*typeSize*/, UnPadTiling& tiling) {
  tiling.srcHeight = simulated_size(shape, 0);
  tiling.srcWidth = simulated_size(shape, 1);
}

inline void GetTransposeTilingInfo(const TensorShape& shape, uint32_t /*scratchBytes*/,
                                   uint32_t /*typeSize*/, uint32_t /*type*/,
                                   ConfusionTransposeTiling& tiling) {
  uint32_t* const sizes[] = {&tiling.param1, &tiling.param2, &tiling.param3, &tiling.param4};
  for (size_t axis = 0; axis < std::min(shape.GetDims().size(), std::size(sizes)); ++axis)
    *sizes[axis] = simulated_size(shape, axis);
}
inline constexpr auto GetConfusionTransposeTilingInfo = GetTransposeTilingInfo;

/// TopK is told its sizes again when it is called.
template <class Platform>
bool TopKTilingFunc(const Platform& /*platform*/, int32_t inner, int32_t /*outter*/, int32_t k,
                    uint32_t /*typeSize*/, bool /*hasIndices*/, TopKMode /*mode*/,
                    bool /*isLargest*/, TopkTiling& /*tiling*/) {
  return 0 < k && k <= inner;
}

}  // namespace simulated
}  // namespace AscendC
