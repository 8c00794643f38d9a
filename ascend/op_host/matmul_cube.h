// Turns a core's share of C into the Matmul API's TCubeTiling.
#pragma once

#include "matmul_share.h"
#include "tiling/tiling_api.h"

namespace wavetile_ops {

/// Double-buffers the longest run of K that L1 has room for, since longer rows copy faster. Powers
/// of two keep them aligned. With one tile to a step, the tiles come down each column in turn.
inline void FillL1(const platform_ascendc::PlatformAscendC& platform, int64_t elementBytes,
                   int64_t depth, AscendC::tiling::TCubeTiling& cube) {
  if (cube.baseK < depth) cube.baseK = 1 << std::ilogb(cube.baseK);
  const int64_t room =
      BytesOf(platform, platform_ascendc::CoreMemType::L1) - FLOAT_SIZE * cube.baseN;
  const int64_t blockBytes = elementBytes * (cube.baseM + cube.baseN) * cube.baseK;
  const int64_t blocks = std::max<int64_t>(1, CeilDiv(depth, cube.baseK));
  int64_t step = 1;
  while (4 * step * blockBytes <= room) step *= 2;
  cube.iterateOrder = 0;
  cube.stepM = cube.stepN = 1;
  cube.stepKa = cube.stepKb = static_cast<int32_t>(std::min(step, blocks));
  cube.depthA1 = cube.depthB1 = 2 * cube.stepKa;
}

/// The cube accumulates `depth` of K in one request. Its tiles go to `position`: in C's type to GM,
/// and otherwise as floats.
inline bool TileCube(const platform_ascendc::PlatformAscendC& platform,
                     const MatmulProblem& problem, const Share& share, int64_t depth,
                     matmul_tiling::TPosition position, AscendC::tiling::TCubeTiling& cube) {
  using matmul_tiling::CubeFormat;
  using matmul_tiling::DataType;
  using matmul_tiling::TPosition;
  const DataType halves = problem.type == ge::DT_BF16 ? DataType::DT_BF16 : DataType::DT_FLOAT16;
  const DataType type = problem.type == ge::DT_FLOAT ? DataType::DT_FLOAT : halves;
  const auto m = static_cast<int32_t>(problem.m);
  const auto n = static_cast<int32_t>(problem.n);
  const auto k = static_cast<int32_t>(std::max<int64_t>(problem.k, 1));

  matmul_tiling::MultiCoreMatmulTiling tiler(platform);
  tiler.SetDim(static_cast<int32_t>(BlocksFor(problem, share)));
  tiler.SetAType(TPosition::GM, CubeFormat::ND, type, problem.transposes.a);
  tiler.SetBType(TPosition::GM, CubeFormat::ND, type, problem.transposes.b);
  tiler.SetCType(position, CubeFormat::ND, position == TPosition::GM ? type : DataType::DT_FLOAT);
  tiler.SetBiasType(TPosition::GM, CubeFormat::ND, DataType::DT_FLOAT);
  tiler.EnableBias(problem.hasBias);
  tiler.SetOrgShape(m, n, k);
  tiler.SetShape(m, n, k);
  tiler.SetSingleShape(static_cast<int32_t>(share.rows.size),
                       static_cast<int32_t>(share.columns.size), -1);
  tiler.SetFixSplit(static_cast<int32_t>(share.rows.base), static_cast<int32_t>(share.columns.base),
                    -1);
  tiler.SetTraverse(matmul_tiling::MatrixTraverse::FIRSTM);
  tiler.SetBufferSpace(-1, -1, -1);
  if (tiler.GetTiling(cube) == -1) return false;
  FillL1(platform, problem.elementBytes, depth, cube);
  return true;
}

/// The launch's block count: one for each share that the tiler has made.
inline int64_t BlocksOf(const AscendC::tiling::TCubeTiling& cube) {
  return CeilDiv(cube.M, cube.singleCoreM) * CeilDiv(cube.N, cube.singleCoreN);
}

}  // namespace wavetile_ops
