// A stand-in for the vendor's Matmul tiler. It keeps the same rules but makes its own choices, so a
// kernel must not rely on the sizes that it gives. The setters return 0, as the vendor's do.
#pragma once

#include "kernel_tiling/kernel_tiling.h"
#include "register/tilingdata_base.h"
#include "tiling/platform/platform_ascendc.h"
#include "tiling/routine_tilings.h"

namespace matmul_tiling {
inline namespace simulated {

enum class TPosition : uint8_t { GM, VECIN, VECCALC, LCM = VECCALC };
enum class CubeFormat : uint8_t { ND, NZ, ND_ALIGN, VECTOR };
enum class DataType : uint8_t {
  DT_FLOAT,
  DT_FLOAT16,
  DT_BF16,
  DT_INT32,
  DT_INT8,
  DT_INT4,
  DT_BFLOAT16 = DT_BF16
};
enum class MatrixTraverse : uint8_t { FIRSTM, FIRSTN, NOSET };
enum class DequantType : uint8_t { SCALAR, TENSOR };
enum class ScheduleType : uint8_t { INNER_PRODUCT, OUTER_PRODUCT, N_BUFFER_33 };

struct MatmulConfigParams {
  template <class... Tuning>
  explicit MatmulConfigParams(Tuning... /*tuning*/) {}
};

// NOLINTBEGIN(readability-convert-member-functions-to-static): the vendor's signatures.
class MultiCoreMatmulTiling {
 public:
  MultiCoreMatmulTiling()
      : MultiCoreMatmulTiling(*platform_ascendc::PlatformAscendCManager::GetInstance()) {}
  explicit MultiCoreMatmulTiling(const platform_ascendc::PlatformAscendC& platform)
      : cores_(static_cast<int32_t>(platform.GetCoreNumAiv())) {}

  /// The most cores to use: vector cores, unless the kernel has only cube cores.
  int32_t SetDim(int32_t cores) { return set(cores_, cores); }
  int32_t SetAType(TPosition, CubeFormat, DataType type, bool /*isTrans*/ = false) {
    constexpr int32_t bits[] = {32, 16, 16, 32, 8, 4};
    return set(factor_bits_, bits[static_cast<int>(type)]);
  }
  int32_t SetBType(TPosition, CubeFormat, DataType, bool /*isTrans*/ = false) { return 0; }
  int32_t SetCType(TPosition, CubeFormat, DataType) { return 0; }
  int32_t SetBiasType(TPosition, CubeFormat, DataType) { return 0; }
  /// -1 takes a size from SetOrgShape.
  int32_t SetShape(int32_t m, int32_t n, int32_t k) { return set(shape_, {m, n, k}); }
  int32_t SetOrgShape(int32_t m, int32_t n, int32_t k) { return set(whole_, {m, n, k}); }
  int32_t EnableBias(bool enable = false) { return set(has_bias_, enable); }
  int32_t SetBias(bool enable = false) { return EnableBias(enable); }
  /// -1 leaves the split among the cores to the tiler.
  int32_t SetSingleShape(int32_t m = -1, int32_t n = -1, int32_t k = -1) {
    return set(fixed_share_, {m, n, k});
  }
  /// -1 leaves a base size to the tiler.
  int32_t SetFixSplit(int32_t m = -1, int32_t n = -1, int32_t k = -1) {
    return set(fixed_base_, {m, n, k});
  }
  int32_t SetTraverse(MatrixTraverse order) { return set(order_, order); }
  int32_t EnableMultiCoreSplitK(bool enable) { return set(may_split_k_, enable); }

  int32_t SetALayout(int32_t b, int32_t s, int32_t n, int32_t g, int32_t d);
  int32_t SetBLayout(int32_t b, int32_t s, int32_t n, int32_t g, int32_t d);
  int32_t SetCLayout(int32_t b, int32_t s, int32_t n, int32_t g, int32_t d);
  int32_t SetBatchNum(int32_t count) { return set(batch_.BatchNum, count); }
  int32_t SetBatchInfoForNormal(int32_t batchA, int32_t batchB, int32_t m, int32_t n, int32_t k);

  // These change none of its choices.
  int32_t SetBufferSpace(int32_t /*l1*/ = -1, int32_t /*l0c*/ = -1, int32_t /*ub*/ = -1) {
    return 0;
  }
  int32_t SetDequantType(DequantType) { return 0; }
  int32_t SetSparse(bool /*isSparse*/) { return 0; }
  template <class... Tuning>
  void SetMatmulConfigParams(Tuning... /*tuning*/) {}

  /// -1 on failure, as when a fixed base is larger than a core's share.
  int64_t GetTiling(AscendC::tiling::TCubeTiling& tiling) const;
  int32_t GetSingleShape(int32_t& m, int32_t& n, int32_t& k) const;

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
  void split_among_cores(const Sizes& shape, AscendC::tiling::TCubeTiling& tiling) const;

  int32_t cores_;
  int32_t factor_bits_ = 16;
  Sizes shape_{};
  Sizes whole_{};
  Sizes fixed_share_{-1, -1, -1};
  Sizes fixed_base_{-1, -1, -1};
  bool has_bias_ = false;
  bool may_split_k_ = false;
  AscendC::tiling::TCubeTiling batch_;  // Only its layouts are set.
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
};
using BatchMatmulTiling = MatmulApiTiling;

}  // namespace simulated
}  // namespace matmul_tiling
