// What the two Matmul kernels share: parts of C, and asking the cube core for one.
#pragma once

#include "kernel_basics.h"
#include "lib/matmul_intf.h"

namespace wavetile_ops {

/// MDL copies several blocks to L1 at once, and the unit flag starts a tile while the last leaves
/// L0C.
__aicore__ constexpr MatmulConfig FastestConfig() {
  MatmulConfig config = GetMDLConfig(true);  // The check lets a row have more than 65535 elements.
  config.enUnitFlag = true;
  return config;
}
constexpr MatmulConfig CUBE_CONFIG = FastestConfig();

/// Part of C.
struct Area {
  __aicore__ inline int64_t CountParts(int64_t partRows, int64_t partColumns) const {
    return DivideUp(rows, partRows) * DivideUp(columns, partColumns);
  }

  /// The parts are numbered down each column, which is also the order of the cube's tiles.
  __aicore__ inline Area Part(int64_t index, int64_t partRows, int64_t partColumns) const {
    const int64_t down = index % DivideUp(rows, partRows) * partRows;
    const int64_t across = index / DivideUp(rows, partRows) * partColumns;
    return {row + down, column + across, Smaller(partRows, rows - down),
            Smaller(partColumns, columns - across)};
  }

  int64_t row;
  int64_t column;
  int64_t rows;
  int64_t columns;
};

/// The tiler's shares need not be aligned, and can reach beyond the matrix.
__aicore__ inline Area ShareOf(const AscendC::tiling::TCubeTiling& cube, int64_t cubeCore) {
  return Area{0, 0, cube.M, cube.N}.Part(cubeCore, cube.singleCoreM, cube.singleCoreN);
}

template <typename T, bool TRANSPOSE_A, bool TRANSPOSE_B>
struct MatmulOperands {
  template <AscendC::TPosition POSITION, typename Result>
  using Product =
      AscendC::Matmul<AscendC::MatmulType<AscendC::TPosition::GM, CubeFormat::ND, T, TRANSPOSE_A>,
                      AscendC::MatmulType<AscendC::TPosition::GM, CubeFormat::ND, T, TRANSPOSE_B>,
                      AscendC::MatmulType<POSITION, CubeFormat::ND, Result>,
                      AscendC::MatmulType<AscendC::TPosition::GM, CubeFormat::ND, float>,
                      CUBE_CONFIG>;

  /// Sets `product` to `area`, over `depth` of K from `k` on. The bias is added with the slice that
  /// ends K.
  template <typename Matmul>
  __aicore__ inline void SetOperands(Matmul& product, const AscendC::tiling::TCubeTiling& cube,
                                     const Area& area, int64_t k, int64_t depth) const {
    product.SetTensorA(GlobalAt<T>(a, TRANSPOSE_A ? k * cube.M + area.row : area.row * cube.Ka + k),
                       TRANSPOSE_A);
    product.SetTensorB(
        GlobalAt<T>(b, TRANSPOSE_B ? area.column * cube.Kb + k : k * cube.N + area.column),
        TRANSPOSE_B);
    if (cube.isBias != 0 && k + depth == cube.Ka) {
      product.SetBias(GlobalAt<float>(bias, area.column));
    } else {
      product.DisableBias();
    }
    product.SetTail(static_cast<int>(area.rows), static_cast<int>(area.columns),
                    static_cast<int>(depth));
  }

  GM_ADDR a;
  GM_ADDR b;
  GM_ADDR bias;
};

}  // namespace wavetile_ops
