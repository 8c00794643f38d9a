// A stand-in for the vendor's Matmul tiler. It keeps the same rules but makes its own choices, so a
// kernel must not rely on the sizes that it gives. The setters return 0, as the vendor's do.
#pragma once

#include "kernel_tiling/kernel_tiling.h"
#include "register/tilingdata_base.h"
#include "tiling/platform/platform_ascendc.h"
#include "tiling/scratch_sizes.h"

namespace matmul_tiling {
inline namespace simulated {

enum class TPosition : uint8_t { GM, VECIN, VECCALC, LCM = VECCALC };
enum class CubeFormat : uint8_t { ND };
enum class DataType : uint8_t { DT_FLOAT, DT_FLOAT16, DT_BF16, DT_BFLOAT16 = DT_BF16 };
enum class MatrixTraverse : uint8_t { FIRSTM, FIRSTN };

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
    return set(factor_bytes_, type == DataType::DT_FLOAT ? 4 : 2);
  }
  int32_t SetBType(TPosition, CubeFormat, DataType, bool /*isTrans*/ = false) { return 0; }
  int32_t SetCType(TPosition, CubeFormat, DataType) { return 0; }
  int32_t SetBiasType(TPosition, CubeFormat, DataType) { return 0; }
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
  int32_t SetBufferSpace(int32_t /*l1*/ = -1, int32_t /*l0c*/ = -1, int32_t /*ub*/ = -1) {
    return 0;
  }

  /// -1 on failure, as when a fixed base is larger than a core's share.
  int64_t GetTiling(AscendC::tiling::TCubeTiling& tiling) const;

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
  void split_among_cores(AscendC::tiling::TCubeTiling& tiling) const;

  int32_t cores_;
  int32_t factor_bytes_ = 2;
  Sizes shape_{};
  Sizes whole_{};
  Sizes fixed_share_{-1, -1, -1};
  Sizes fixed_base_{-1, -1, -1};
  bool has_bias_ = false;
  MatrixTraverse order_ = MatrixTraverse::FIRSTM;
};
// NOLINTEND(readability-convert-member-functions-to-static)

/// For one core.
class MatmulApiTiling : public MultiCoreMatmulTiling {
 public:
  explicit MatmulApiTiling(const platform_ascendc::PlatformAscendC& platform)
      : MultiCoreMatmulTiling(platform) {
    SetDim(1);
  }
};

}  // namespace simulated
}  // namespace matmul_tiling
