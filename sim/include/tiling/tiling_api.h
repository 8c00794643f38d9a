// A stand-in for the vendor's Matmul tiler. It keeps the same rules but makes its own choices, so a
// kernel must not rely on the sizes that it gives. The setters return 0, as the vendor's do.
#pragma once

#include "kernel_tiling/kernel_tiling.h"

// An operator's kernel gets only the structs, since there the types' names are macros.
#ifndef TILING_KEY_VAR
#include "tiling/platform/platform_ascendc.h"
#include "tiling/routine_tilings.h"

namespace matmul_tiling {
inline namespace simulated {

enum class TPosition : uint8_t {
  GM,
  A1,
  A2,
  B1,
  B2,
  C1,
  C2,
  CO1,
  CO2,
  VECIN,
  VECOUT,
  VECCALC,
  LCM = VECCALC,
  SPM,
  TSCM
};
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
/// Operators cast a ge::DataType to this, so it has the same codes.
#define WAVETILE_SIM_ENUMERATOR(name, code, bytes) DT_##name = (code),
enum class DataType : uint8_t {
  WAVETILE_SIM_DATA_TYPES(WAVETILE_SIM_ENUMERATOR) DT_BFLOAT16 = DT_BF16
};
#undef WAVETILE_SIM_ENUMERATOR
enum class MatrixTraverse : uint8_t { NOSET, FIRSTM, FIRSTN };
enum class MatrixMadType : uint8_t { NORMAL, HF32 };
enum class DequantType : uint8_t { SCALAR, TENSOR };
enum class ScheduleType : uint8_t { INNER_PRODUCT, OUTER_PRODUCT, N_BUFFER_33 };

/// Only the schedule changes this tiler's choices.
struct MatmulConfigParams {
  int32_t mmConfigType = 1;
  bool enableL1CacheUB = false;
  ScheduleType scheduleType = ScheduleType::INNER_PRODUCT;
  MatrixTraverse traverse = MatrixTraverse::NOSET;
  bool enVecND2NZ = false;

  MatmulConfigParams(int32_t type = 1, bool cachesUb = false, ScheduleType schedule = {},
                     MatrixTraverse order = {}, bool convertsInUb = false)
      : mmConfigType(type),
        enableL1CacheUB(cachesUb),
        scheduleType(schedule),
        traverse(order),
        enVecND2NZ(convertsInUb) {}
};

/// The chip, for host code that has kept its sizes. The tiler knows them already.
struct PlatformInfo {
  platform_ascendc::SocVersion socVersion{};
  uint64_t l1Size = 0;
  uint64_t l0CSize = 0;
  uint64_t ubSize = 0;
  uint64_t l0ASize = 0;
  uint64_t l0BSize = 0;
};

// NOLINTBEGIN(readability-convert-member-functions-to-static): the vendor's signatures.
class MultiCoreMatmulTiling {
 public:
  MultiCoreMatmulTiling()
      : MultiCoreMatmulTiling(*platform_ascendc::PlatformAscendCManager::GetInstance()) {}
  explicit MultiCoreMatmulTiling(const platform_ascendc::PlatformAscendC& platform)
      : cores_(static_cast<int32_t>(platform.GetCoreNumAiv())) {}
  explicit MultiCoreMatmulTiling(const PlatformInfo& /*platform*/) : MultiCoreMatmulTiling() {}

  /// The most cores to use: vector cores, unless the kernel has only cube cores.
  int32_t SetDim(int32_t cores) { return set(cores_, cores); }
  int32_t SetAType(TPosition, CubeFormat, DataType type, bool /*isTrans*/ = false) {
    return set(factor_bits_,
               static_cast<int32_t>(ge::GetSizeInBytes(8, static_cast<ge::DataType>(type))));
  }
  int32_t SetBType(TPosition, CubeFormat, DataType, bool /*isTrans*/ = false) { return 0; }
  int32_t SetCType(TPosition, CubeFormat, DataType) { return 0; }
  int32_t SetBiasType(TPosition, CubeFormat, DataType) { return 0; }
  /// Each of these two takes the sizes that it leaves at -1 from the other.
  int32_t SetShape(int32_t m, int32_t n, int32_t k) { return set(shape_, {m, n, k}); }
  int32_t SetOrgShape(int32_t m, int32_t n, int32_t k) { return SetOrgShape(m, n, k, k); }
  int32_t SetOrgShape(int32_t m, int32_t n, int32_t ka, int32_t kb) {
    whole_kb_ = kb;
    return set(whole_, {m, n, ka});
  }
  int32_t EnableBias(bool enable = false) { return set(has_bias_, enable); }
  int32_t SetBias(bool enable = false) { return EnableBias(enable); }
  /// -1 leaves the split among the cores to the tiler.
  int32_t SetSingleShape(int32_t m = -1, int32_t n = -1, int32_t k = -1) {
    return set(fixed_share_, {m, n, k});
  }
  /// -1 leaves a base size to the tiler. It returns -1 at the first that is not whole fractals.
  int32_t SetFixSplit(int32_t m = -1, int32_t n = -1, int32_t k = -1);
  /// The bytes that the tiling may use, where -1 is all.
  int32_t SetBufferSpace(int32_t l1 = -1, int32_t l0c = -1, int32_t /*ub*/ = -1,
                         int32_t /*biasTable*/ = -1) {
    l1_bytes_ = l1 == -1 ? wavetile::sim::l1_bytes : l1;
    return set(l0c_bytes_, l0c == -1 ? wavetile::sim::l0_result_bytes : l0c);
  }
  void SetMatmulConfigParams(const MatmulConfigParams& params) { schedule_ = params.scheduleType; }
  template <class... Rest>
  void SetMatmulConfigParams(int32_t type = 1, Rest... rest) {
    SetMatmulConfigParams(MatmulConfigParams(type, rest...));
  }
  int32_t SetTraverse(MatrixTraverse order) { return set(order_, order); }
  int32_t EnableMultiCoreSplitK(bool enable) { return set(may_split_k_, enable); }

  int32_t SetALayout(int32_t b, int32_t s, int32_t n, int32_t g, int32_t d);
  int32_t SetBLayout(int32_t b, int32_t s, int32_t n, int32_t g, int32_t d);
  int32_t SetCLayout(int32_t b, int32_t s, int32_t n, int32_t g, int32_t d);
  int32_t SetBatchNum(int32_t count) { return set(batch_.BatchNum, count); }
  int32_t SetBatchInfoForNormal(int32_t batchA, int32_t batchB, int32_t m, int32_t n, int32_t k);

  // These change none of its choices.
  int32_t SetDequantType(DequantType) { return 0; }
  int32_t SetSparse(bool /*isSparse*/) { return 0; }
  int32_t SetMadType(MatrixMadType) { return 0; }
  template <class... Flags>
  int32_t SetDoubleBuffer(Flags... /*flags*/) {
    return 0;
  }

  /// -1 on failure, as when a fixed base is larger than a core's share.
  int64_t GetTiling(AscendC::tiling::TCubeTiling& tiling) const;
  int32_t GetSingleShape(int32_t& m, int32_t& n, int32_t& k) const;
  int32_t GetCoreNum(int32_t& cores, int32_t& alongM, int32_t& alongN) const;
  int32_t GetBaseM() const { return base().m; }
  int32_t GetBaseN() const { return base().n; }
  int32_t GetBaseK() const { return base().k; }

 private:
  struct Sizes {
    int32_t m;
    int32_t n;
    int32_t k;
  };

  template <class T>
  static int32_t set(T& member, const std::type_identity_t<T>& value) {
    member = value;
    return 0;
  }
  Sizes shape() const;
  /// What GetTiling chooses, or what has been fixed if that fails.
  Sizes base() const;
  bool choose_bases(AscendC::tiling::TCubeTiling& tiling) const;
  bool choose_steps(AscendC::tiling::TCubeTiling& tiling) const;
  bool keep_three_by_three(const Sizes& shape, AscendC::tiling::TCubeTiling& tiling) const;
  void split_among_cores(const Sizes& shape, AscendC::tiling::TCubeTiling& tiling) const;

  int32_t cores_;
  int32_t factor_bits_ = 16;
  int64_t l1_bytes_ = wavetile::sim::l1_bytes;
  int64_t l0c_bytes_ = wavetile::sim::l0_result_bytes;
  Sizes shape_{-1, -1, -1};
  Sizes whole_{-1, -1, -1};
  int32_t whole_kb_ = -1;
  Sizes fixed_share_{-1, -1, -1};
  Sizes fixed_base_{-1, -1, -1};
  bool has_bias_ = false;
  bool may_split_k_ = false;
  AscendC::tiling::TCubeTiling batch_;  // Only its layouts are set.
  ScheduleType schedule_ = ScheduleType::INNER_PRODUCT;
  MatrixTraverse order_ = MatrixTraverse::FIRSTM;
};
// NOLINTEND(readability-convert-member-functions-to-static)

/// For one core.
class MatmulApiTiling : public MultiCoreMatmulTiling {
 public:
  MatmulApiTiling() { SetDim(1); }
  explicit MatmulApiTiling(const platform_ascendc::PlatformAscendC& platform)
      : MultiCoreMatmulTiling(platform) {
    SetDim(1);
  }
  explicit MatmulApiTiling(const PlatformInfo& /*platform*/) : MatmulApiTiling() {}
};
using BatchMatmulTiling = MatmulApiTiling;
using MatmulApiTilingBase = MultiCoreMatmulTiling;

/// The bytes that a tiling uses.
struct SysTilingTempBufSize {
  int32_t ubSize = 0;
  int32_t l1Size = 0;
  int32_t l0cSize = 0;
};

}  // namespace simulated
}  // namespace matmul_tiling

inline namespace simulated_cann {

inline int32_t MatmulGetTmpBufSize(const TCubeTiling& tiling,
                                   matmul_tiling::SysTilingTempBufSize& sizes) {
  sizes = {tiling.shareUbSize, tiling.shareL1Size, tiling.shareL0CSize};
  return 0;
}

}  // namespace simulated_cann
#endif
