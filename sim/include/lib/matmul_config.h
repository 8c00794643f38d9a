// What a Matmul object is told at compile time.
#pragma once

#include "kernel_tiling/kernel_tiling.h"
#include "wavetile/sim/simulator.h"

inline namespace simulated_cann {

enum class CubeFormat : uint8_t {
  ND,
  NZ,
  ZN,
  ZZ,
  NN,
  ND_ALIGN,
  SCALAR,
  VECTOR,
  COLUMN_MAJOR,
  ROW_MAJOR = ND
};
constexpr bool simulated_has(CubeFormat format) {
  using enum CubeFormat;
  return format == ND || format == NZ || format == ND_ALIGN || format == VECTOR;
}
/// In the order of sim::Cube::Layout.
enum class LayoutMode : uint8_t { NONE, BSNGD, SBNGD, BNGS1S2, NORMAL };
enum class BatchMode : uint8_t {
  NONE,
  BATCH_LESS_THAN_L1,
  BATCH_LARGE_THAN_L1,
  SINGLE_LARGE_THAN_L1
};
enum class BatchOutMode : uint8_t { SINGLE_BATCH, MULTI_BATCH, DYNAMIC };
enum class IterateOrder : uint8_t { ORDER_M, ORDER_N, UNDEF };
enum class ScheduleType : uint8_t { INNER_PRODUCT, OUTER_PRODUCT };
enum IterateMode : uint8_t {
  ITERATE_MODE_NORMAL = 1,
  ITERATE_MODE_ALL = 2,
  ITERATE_MODE_BATCH = 4,
  ITERATE_MODE_N_BATCH = 8,
  ITERATE_MODE_DEFAULT = 255
};

/// Kernels fill this in by position, so it has the vendor's order. A field with no comment only
/// tunes the device's library, and changes neither results nor modelled times.
struct MatmulConfig {
  bool doNorm = false;
  bool doBasicBlock = false;
  bool doMultiDataLoad = false;  ///< Copies stepKa or stepKb blocks to L1 at a time, not one.
  uint32_t basicM = 0;  ///< This, basicN, basicK and the singleCore sizes go to GetMatmulApiTiling.
  uint32_t basicN = 0;
  uint32_t basicK = 0;
  bool intrinsicsCheck = false;  ///< Needed for rows of more than 65535 elements.
  bool isNBatch = false;
  bool enVecND2NZ = false;
  bool doSpecialBasicBlock = false;
  uint32_t doMTE2Preload = 0;
  uint32_t singleCoreM = 0;
  uint32_t singleCoreN = 0;
  uint32_t singleCoreK = 0;
  uint32_t stepM = 0;
  uint32_t stepN = 0;
  uint32_t baseMN = 0;
  uint32_t singleCoreMN = 0;
  bool enUnitFlag = true;  ///< Lets a tile leave L0C while the next is begun.
  bool isPerTensor = false;
  bool hasAntiQuantOffset = false;
  bool doIBShareNorm = false;
  bool doSpecialMDL = false;
  bool enableInit = true;
  BatchMode batchMode = BatchMode::NONE;
  bool enableEnd = true;
  bool enableGetTensorC = true;
  bool enableSetOrgShape = true;
  bool enableSetBias = true;  ///< Goes to GetMatmulApiTiling.
  bool enableSetTail = true;
  bool enableQuantVector = true;
  bool enableSetDefineData = true;
  uint8_t iterateMode = ITERATE_MODE_DEFAULT;
  bool enableReuse = true;
  bool enableUBReuse = false;
  bool enableL1CacheUB = false;
  bool intraBlockPartSum = false;  ///< The simulator lacks it.
  IterateOrder iterateOrder = IterateOrder::UNDEF;
  ScheduleType scheduleType = ScheduleType::INNER_PRODUCT;
  bool enableDoubleCache = false;
  bool isBiasBatch = true;  ///< Each product of a batch has a bias of its own.
  bool enableStaticPadZeros = false;
  bool isPartialOutput = false;  ///< Each Iterate gives the sum of only baseK terms.
  bool enableMixDualMaster = false;
  bool isA2B2Shared = false;
  bool isEnableChannelSplit = false;  ///< An NZ result of floats has strips of 8 columns, not 16.
  bool enableKdimReorderLoad = false;
  bool isCO1Shared = false;
  uint32_t sharedCO1BufferSize = 64 * 1024;
  BatchOutMode bmmOutMode = BatchOutMode::SINGLE_BATCH;
  bool enableL1BankConflictOptimise = false;
  bool enableRelu = false;  ///< The simulator lacks it.
};

template <class... Tuning>
constexpr MatmulConfig GetNormalConfig(bool intrinsicsLimit = false, bool /*batchLoop*/ = false,
                                       bool /*isVecND2NZ*/ = false, BatchMode /*bmmMode*/ = {},
                                       bool /*isMsgReuse*/ = true, IterateOrder /*order*/ = {},
                                       ScheduleType /*schedule*/ = {}, bool enUnitFlag = true,
                                       Tuning... /*tuning*/) {
  return {.doNorm = true, .intrinsicsCheck = intrinsicsLimit, .enUnitFlag = enUnitFlag};
}
template <class... Tuning>
constexpr MatmulConfig GetMDLConfig(bool intrinsicsLimit = false, bool /*batchLoop*/ = false,
                                    uint32_t /*doMTE2Preload*/ = 0, bool /*isVecND2NZ*/ = false,
                                    bool /*isPerTensor*/ = false, bool /*hasOffset*/ = false,
                                    bool enUnitFlag = false, Tuning... /*tuning*/) {
  return {.doMultiDataLoad = true, .intrinsicsCheck = intrinsicsLimit, .enUnitFlag = enUnitFlag};
}
template <class... Tuning>
constexpr MatmulConfig GetSpecialMDLConfig(bool intrinsicsLimit = false, Tuning... /*tuning*/) {
  return GetMDLConfig(intrinsicsLimit);
}
template <class... Tuning>
constexpr MatmulConfig GetBasicConfig(uint32_t basicM, uint32_t basicN, uint32_t basicK,
                                      bool intrinsicsLimit = false, Tuning... /*tuning*/) {
  return {.doBasicBlock = true,
          .basicM = basicM,
          .basicN = basicN,
          .basicK = basicK,
          .intrinsicsCheck = intrinsicsLimit,
          .enUnitFlag = false};
}
constexpr MatmulConfig GetIBShareNormConfig(bool intrinsicsLimit = false,
                                            bool /*batchLoop*/ = false, bool /*isVecND2NZ*/ = false,
                                            BatchMode /*bmmMode*/ = {},
                                            bool /*isDoubleCache*/ = false,
                                            bool enUnitFlag = true) {
  return {.intrinsicsCheck = intrinsicsLimit, .enUnitFlag = enUnitFlag, .doIBShareNorm = true};
}
inline constexpr MatmulConfig CFG_NORM = GetNormalConfig();
inline constexpr MatmulConfig CFG_MDL = GetMDLConfig();
inline constexpr MatmulConfig CFG_IBSHARE_NORM = GetIBShareNormConfig();
inline constexpr MatmulConfig MM_CFG_BB = GetBasicConfig(128, 128, 128);

enum class MatmulConfigMode : uint8_t {
  CONFIG_NORM,
  CONFIG_MDL,
  CONFIG_SPECIALMDL,
  CONFIG_IBSHARE
};

struct MatmulShapeParams {
  uint32_t singleCoreM;
  uint32_t singleCoreN;
  uint32_t singleCoreK;
  uint32_t basicM;
  uint32_t basicN;
  uint32_t basicK;

  constexpr void apply_to(MatmulConfig& config) const {
    config.singleCoreM = singleCoreM;
    config.singleCoreN = singleCoreN;
    config.singleCoreK = singleCoreK;
    config.basicM = basicM;
    config.basicN = basicN;
    config.basicK = basicK;
  }
};

struct MatmulBatchParams {
  bool isNBatch;
  BatchMode batchMode;
  bool isBiasBatch = true;
  BatchOutMode bmmOutMode = BatchOutMode::SINGLE_BATCH;

  constexpr void apply_to(MatmulConfig& config) const { config.isBiasBatch = isBiasBatch; }
};

struct MatmulQuantParams {
  bool isPerTensor = false;
  bool hasAntiQuantOffset = false;

  constexpr void apply_to(MatmulConfig& /*config*/) const {}
};

struct MatmulFuncParams {
  bool intrinsicsCheck = false;
  bool enVecND2NZ = false;
  bool enableDoubleCache = false;
  bool enableL1CacheUB = false;
  uint32_t doMTE2Preload = 0;
  IterateOrder iterateOrder = IterateOrder::ORDER_M;
  ScheduleType scheduleType = ScheduleType::INNER_PRODUCT;
  bool enableReuse = true;
  bool enableUBReuse = false;
  bool isPartialOutput = false;
  bool isA2B2Shared = false;
  bool isEnableChannelSplit = false;
  bool enableKdimReorderLoad = false;
  bool enableL1BankConflictOptimise = false;
  bool enableRelu = false;

  constexpr void apply_to(MatmulConfig& config) const {
    config.intrinsicsCheck = intrinsicsCheck;
    config.isPartialOutput = isPartialOutput;
    config.isEnableChannelSplit = isEnableChannelSplit;
    config.enableRelu = enableRelu;
  }
};

struct MatmulBiasParams {
  bool enableSetBias = true;

  constexpr void apply_to(MatmulConfig& config) const { config.enableSetBias = enableSetBias; }
};

template <MatmulConfigMode Mode, class... Changes>
constexpr MatmulConfig GetMMConfig(const Changes&... changes) {
  using enum MatmulConfigMode;
  MatmulConfig config = Mode == CONFIG_MDL || Mode == CONFIG_SPECIALMDL ? CFG_MDL : CFG_NORM;
  (changes.apply_to(config), ...);
  return config;
}

/// A tiling that is known at compile time. What it leaves at 0 comes from the host's.
struct MatmulApiStaticTiling : TCubeTiling {
  MatmulConfig cfg;
};

}  // namespace simulated_cann

namespace AscendC {
inline namespace simulated {

/// As with the host's tiler, the steps and depths are a stand-in's.
template <class A, class B, class C, class Bias>
constexpr MatmulApiStaticTiling GetMatmulApiTiling(const MatmulConfig& config,
                                                   int32_t /*l1Size*/ = 0) {
  MatmulApiStaticTiling tiling{{}, config};
  tiling.M = tiling.singleCoreM = static_cast<int32_t>(config.singleCoreM);
  tiling.N = tiling.singleCoreN = static_cast<int32_t>(config.singleCoreN);
  tiling.Ka = tiling.Kb = tiling.singleCoreK = static_cast<int32_t>(config.singleCoreK);
  tiling.baseM = static_cast<int32_t>(config.basicM);
  tiling.baseN = static_cast<int32_t>(config.basicN);
  tiling.baseK = static_cast<int32_t>(config.basicK);
  tiling.stepM = tiling.stepN = tiling.stepKa = tiling.stepKb = tiling.dbL0C = 1;
  tiling.depthA1 = tiling.depthB1 = 2;
  constexpr auto half_of_l0 = static_cast<std::size_t>(wavetile::sim::l0_operand_bytes / 2);
  const std::size_t bytes_across = config.basicK * sizeof(typename A::T);
  tiling.dbL0A = config.basicM * bytes_across <= half_of_l0 ? 2 : 1;
  tiling.dbL0B = config.basicN * bytes_across <= half_of_l0 ? 2 : 1;
  tiling.isBias = config.enableSetBias ? 1 : 0;
  return tiling;
}

}  // namespace simulated
}  // namespace AscendC
