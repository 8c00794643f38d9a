#pragma once

#include "register/tilingdata_base.h"

namespace AscendC::tiling {
inline namespace simulated {

/// Sizes are in elements. A step counts base blocks, and a depth those that L1 holds. The fields
/// are in CANN's order, so that it can be read from a file that was written for a device.
BEGIN_TILING_DATA_DEF(TCubeTiling)
TILING_DATA_FIELD_DEF(int32_t, usedCoreNum)
TILING_DATA_FIELD_DEF(int32_t, M)
TILING_DATA_FIELD_DEF(int32_t, N)
TILING_DATA_FIELD_DEF(int32_t, Ka)
TILING_DATA_FIELD_DEF(int32_t, Kb)
TILING_DATA_FIELD_DEF(int32_t, singleCoreM)
TILING_DATA_FIELD_DEF(int32_t, singleCoreN)
TILING_DATA_FIELD_DEF(int32_t, singleCoreK)
TILING_DATA_FIELD_DEF(int32_t, baseM)
TILING_DATA_FIELD_DEF(int32_t, baseN)
TILING_DATA_FIELD_DEF(int32_t, baseK)
TILING_DATA_FIELD_DEF(int32_t, depthA1)
TILING_DATA_FIELD_DEF(int32_t, depthB1)
TILING_DATA_FIELD_DEF(int32_t, stepM)
TILING_DATA_FIELD_DEF(int32_t, stepN)
TILING_DATA_FIELD_DEF(int32_t, isBias)
TILING_DATA_FIELD_DEF(int32_t, transLength)
TILING_DATA_FIELD_DEF(int32_t, iterateOrder)  ///< 0 goes down M first, and 1 along N.
TILING_DATA_FIELD_DEF(int32_t, shareMode)
TILING_DATA_FIELD_DEF(int32_t, shareL1Size)
TILING_DATA_FIELD_DEF(int32_t, shareL0CSize)
TILING_DATA_FIELD_DEF(int32_t, shareUbSize)
TILING_DATA_FIELD_DEF(int32_t, batchM)
TILING_DATA_FIELD_DEF(int32_t, batchN)
TILING_DATA_FIELD_DEF(int32_t, singleBatchM)
TILING_DATA_FIELD_DEF(int32_t, singleBatchN)
TILING_DATA_FIELD_DEF(int32_t, stepKa)
TILING_DATA_FIELD_DEF(int32_t, stepKb)
TILING_DATA_FIELD_DEF(int32_t, depthAL1CacheUB)
TILING_DATA_FIELD_DEF(int32_t, depthBL1CacheUB)
TILING_DATA_FIELD_DEF(int32_t, dbL0A)
TILING_DATA_FIELD_DEF(int32_t, dbL0B)
TILING_DATA_FIELD_DEF(int32_t, dbL0C)
// The sizes of a batch's axes.
TILING_DATA_FIELD_DEF(int32_t, ALayoutInfoB)
TILING_DATA_FIELD_DEF(int32_t, ALayoutInfoS)
TILING_DATA_FIELD_DEF(int32_t, ALayoutInfoN)
TILING_DATA_FIELD_DEF(int32_t, ALayoutInfoG)
TILING_DATA_FIELD_DEF(int32_t, ALayoutInfoD)
TILING_DATA_FIELD_DEF(int32_t, BLayoutInfoB)
TILING_DATA_FIELD_DEF(int32_t, BLayoutInfoS)
TILING_DATA_FIELD_DEF(int32_t, BLayoutInfoN)
TILING_DATA_FIELD_DEF(int32_t, BLayoutInfoG)
TILING_DATA_FIELD_DEF(int32_t, BLayoutInfoD)
TILING_DATA_FIELD_DEF(int32_t, CLayoutInfoB)
TILING_DATA_FIELD_DEF(int32_t, CLayoutInfoS1)
TILING_DATA_FIELD_DEF(int32_t, CLayoutInfoN)
TILING_DATA_FIELD_DEF(int32_t, CLayoutInfoG)
TILING_DATA_FIELD_DEF(int32_t, CLayoutInfoS2)
TILING_DATA_FIELD_DEF(int32_t, BatchNum)
TILING_DATA_FIELD_DEF(int32_t, mxTypePara)
END_TILING_DATA_DEF

// The routines here read only a matrix's sizes. The vendor's also say how to cut it up. `rest`
// stands for those fields, since programs copy these structs by a size that they spell out.
BEGIN_TILING_DATA_DEF(SoftMaxTiling)
TILING_DATA_FIELD_DEF(uint32_t, srcM)
TILING_DATA_FIELD_DEF(uint32_t, srcK)
TILING_DATA_FIELD_DEF(uint32_t, srcSize)
TILING_DATA_FIELD_DEF(uint32_t, outMaxM)
TILING_DATA_FIELD_DEF(uint32_t, outMaxK)
TILING_DATA_FIELD_DEF(uint32_t, outMaxSize)
TILING_DATA_FIELD_DEF(uint32_t, splitM)
TILING_DATA_FIELD_DEF(uint32_t, splitK)
TILING_DATA_FIELD_DEF(uint32_t, splitSize)
TILING_DATA_FIELD_DEF(uint32_t, reduceM)
TILING_DATA_FIELD_DEF(uint32_t, reduceK)
TILING_DATA_FIELD_DEF(uint32_t, reduceSize)
TILING_DATA_FIELD_DEF(uint32_t, rangeM)
TILING_DATA_FIELD_DEF(uint32_t, tailM)
TILING_DATA_FIELD_DEF(uint32_t, tailSplitSize)
TILING_DATA_FIELD_DEF(uint32_t, tailReduceSize)
END_TILING_DATA_DEF

/// Returns the tiling that takes all rows in one pass. A row's sum has a data block.
constexpr SoftMaxTiling simulated_softmax_tiling(uint32_t rows, uint32_t columns,
                                                 uint32_t sumSize) {
  const uint32_t block = 32 / std::max(sumSize, 1U);
  return {rows,           columns, rows * columns, rows,         block, rows * block, rows, columns,
          rows * columns, rows,    block,          rows * block, 1};
}

using LogSoftMaxTiling = SoftMaxTiling;

BEGIN_TILING_DATA_DEF(LayerNormTiling)
TILING_DATA_FIELD_DEF(uint32_t, bLength)
TILING_DATA_FIELD_DEF(uint32_t, sLength)
TILING_DATA_FIELD_DEF(uint32_t, hLength)
TILING_DATA_FIELD_DEF(uint32_t, originalHLength)
TILING_DATA_FIELD_DEF_ARR(uint32_t, 22, rest)
END_TILING_DATA_DEF

using DeepNormTiling = LayerNormTiling;

BEGIN_TILING_DATA_DEF(LayerNormSeparateTiling)
TILING_DATA_FIELD_DEF(uint32_t, aLength)
TILING_DATA_FIELD_DEF(uint32_t, rLength)
TILING_DATA_FIELD_DEF_ARR(uint32_t, 24, rest)
END_TILING_DATA_DEF

BEGIN_TILING_DATA_DEF(LayerNormGradTiling)
TILING_DATA_FIELD_DEF(uint32_t, stackBufferSize)
TILING_DATA_FIELD_DEF(uint32_t, bLength)
TILING_DATA_FIELD_DEF(uint32_t, sLength)
TILING_DATA_FIELD_DEF(uint32_t, hLength)
TILING_DATA_FIELD_DEF(uint32_t, originalHLength)
TILING_DATA_FIELD_DEF_ARR(uint32_t, 25, rest)
END_TILING_DATA_DEF

BEGIN_TILING_DATA_DEF(LayerNormGradBetaTiling)
TILING_DATA_FIELD_DEF(uint32_t, stackBufferSize)
TILING_DATA_FIELD_DEF(uint32_t, bLength)
TILING_DATA_FIELD_DEF(uint32_t, sLength)
TILING_DATA_FIELD_DEF(uint32_t, hLength)
TILING_DATA_FIELD_DEF(uint32_t, originalHLength)
TILING_DATA_FIELD_DEF_ARR(uint32_t, 15, rest)
END_TILING_DATA_DEF

/// Kernels fill this one in themselves.
BEGIN_TILING_DATA_DEF(RmsNormTiling)
TILING_DATA_FIELD_DEF(uint32_t, bLength)
TILING_DATA_FIELD_DEF(uint32_t, sLength)
TILING_DATA_FIELD_DEF(uint32_t, hLength)
TILING_DATA_FIELD_DEF(uint32_t, originalHLength)
TILING_DATA_FIELD_DEF(float, reciprocalOfHLength)
TILING_DATA_FIELD_DEF(uint32_t, mainBshLength)
TILING_DATA_FIELD_DEF(uint32_t, mainBsLength)
TILING_DATA_FIELD_DEF(uint32_t, mainBsLengthAlign)
TILING_DATA_FIELD_DEF(uint32_t, loopRound)
TILING_DATA_FIELD_DEF(uint32_t, inputTailPos)
TILING_DATA_FIELD_DEF(uint32_t, tailBshLength)
TILING_DATA_FIELD_DEF(uint32_t, tailBsLength)
END_TILING_DATA_DEF

/// Kernels may fill this in, but nothing here reads it.
BEGIN_TILING_DATA_DEF(TopkTiling)
TILING_DATA_FIELD_DEF(int32_t, tmpLocalSize)
TILING_DATA_FIELD_DEF(int32_t, allDataSize)
TILING_DATA_FIELD_DEF(int32_t, innerDataSize)
TILING_DATA_FIELD_DEF(int32_t, sortRepeat)
TILING_DATA_FIELD_DEF(int32_t, mrgSortRepeat)
TILING_DATA_FIELD_DEF(int32_t, kAlignFourBytes)
TILING_DATA_FIELD_DEF(int32_t, kAlignTwoBytes)
TILING_DATA_FIELD_DEF(int32_t, maskOffset)
TILING_DATA_FIELD_DEF(int32_t, maskVreducev2FourBytes)
TILING_DATA_FIELD_DEF(int32_t, maskVreducev2TwoBytes)
TILING_DATA_FIELD_DEF(int32_t, mrgSortSrc1offset)
TILING_DATA_FIELD_DEF(int32_t, mrgSortSrc2offset)
TILING_DATA_FIELD_DEF(int32_t, mrgSortSrc3offset)
TILING_DATA_FIELD_DEF(int32_t, mrgSortTwoQueueSrc1Offset)
TILING_DATA_FIELD_DEF(int32_t, mrgFourQueueTailPara1)
TILING_DATA_FIELD_DEF(int32_t, mrgFourQueueTailPara2)
TILING_DATA_FIELD_DEF(int32_t, srcIndexOffset)
TILING_DATA_FIELD_DEF(uint32_t, copyUbToUbBlockCount)
TILING_DATA_FIELD_DEF_ARR(uint32_t, 10, rest)
END_TILING_DATA_DEF

/// The source's sizes are `param1` and those after it. Kernels fill this in for a plain matrix.
BEGIN_TILING_DATA_DEF(ConfusionTransposeTiling)
TILING_DATA_FIELD_DEF(uint32_t, param0)
TILING_DATA_FIELD_DEF(uint32_t, param1)
TILING_DATA_FIELD_DEF(uint32_t, param2)
TILING_DATA_FIELD_DEF(uint32_t, param3)
TILING_DATA_FIELD_DEF(uint32_t, param4)
TILING_DATA_FIELD_DEF(uint32_t, param5)
TILING_DATA_FIELD_DEF_ARR(uint32_t, 12, rest)
END_TILING_DATA_DEF

BEGIN_TILING_DATA_DEF(PadTiling)
TILING_DATA_FIELD_DEF(uint32_t, srcHeight)
TILING_DATA_FIELD_DEF(uint32_t, srcWidth)
TILING_DATA_FIELD_DEF(uint32_t, srcOriWidth)
TILING_DATA_FIELD_DEF_ARR(uint32_t, 23, rest)
END_TILING_DATA_DEF

BEGIN_TILING_DATA_DEF(UnPadTiling)
TILING_DATA_FIELD_DEF(uint32_t, srcHeight)
TILING_DATA_FIELD_DEF(uint32_t, srcWidth)
TILING_DATA_FIELD_DEF_ARR(uint32_t, 6, rest)
END_TILING_DATA_DEF

}  // namespace simulated
}  // namespace AscendC::tiling

namespace AscendC {
inline namespace simulated {
// The host's functions take these too.
enum class ReducePattern : uint8_t { AR, RA };
enum class TopKMode : uint8_t { TOPK_NORMAL, TOPK_NSMALL };
}  // namespace simulated
}  // namespace AscendC

// Their older names, in kernels and on the host.
#define WAVETILE_SIM_TILINGS                                                          \
  using AscendC::tiling::ConfusionTransposeTiling, AscendC::tiling::DeepNormTiling,   \
      AscendC::tiling::LayerNormGradBetaTiling, AscendC::tiling::LayerNormGradTiling, \
      AscendC::tiling::LayerNormSeparateTiling, AscendC::tiling::LayerNormTiling,     \
      AscendC::tiling::LogSoftMaxTiling, AscendC::tiling::PadTiling,                  \
      AscendC::tiling::RmsNormTiling, AscendC::tiling::SoftMaxTiling,                 \
      AscendC::tiling::TCubeTiling, AscendC::tiling::TopkTiling, AscendC::tiling::UnPadTiling;
// NOLINTBEGIN(misc-unused-using-decls)
WAVETILE_SIM_TILINGS
namespace optiling {
WAVETILE_SIM_TILINGS
}  // namespace optiling
// NOLINTEND(misc-unused-using-decls)
#undef WAVETILE_SIM_TILINGS
