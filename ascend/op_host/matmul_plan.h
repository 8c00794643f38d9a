// How MatmulActivation's work is cut up: among cores, along K, and into L1 and UB.
#pragma once

#include "../op_kernel/matmul_activation_tiling.h"
#include "operands.h"
#include "tiling/tiling_api.h"

namespace wavetile_ops {

constexpr int64_t FLOAT_SIZE = sizeof(float);
// The error bound, 2^-17 for K up to 4096, allows a sum to be rounded this many times.
constexpr int64_t MAX_ROUNDINGS = 128;
constexpr int64_t MAX_BOUNDED_DEPTH = 4096;
// The cube takes K this many bytes at a time, and M and N 16 at a time.
constexpr int64_t FRACTAL_BYTES = 32;
constexpr int64_t FRACTAL_SIDE = 16;
// Slices of K start on multiples of this, as the requests to memory do.
constexpr int64_t ALIGNED_RUN_BYTES = 512;
// The second vector core of a pair waits for the first to finish with their cube core, so work of
// fewer cycles than this stays on one.
constexpr int64_t MIN_CYCLES_TO_SHARE = 1500;
// The tile that fills L0C, and so loads the least for each multiply-add.
constexpr int64_t BEST_BASE_M = 128;
constexpr int64_t BEST_BASE_N = 256;
// What a row costs to load when it is not aligned, from the vendor's DataCopy measurements.
constexpr double UNALIGNED_COST = 1.25;
// The cube core pauses between requests, so longer lines are faster. But only this many tiles
// of a request are handed over as they are finished.
constexpr int64_t MAX_LINE_TILES = 13;
// Select keeps its state in the last 8 KiB of UB.
constexpr int64_t SELECT_BYTES = 8192;
// 16 KiB, from which a copy runs at its full rate.
constexpr int64_t MAX_STRIP_LENGTH = 4096;
constexpr int64_t REPEAT_LENGTH = 64;

struct MatmulProblem {
  uint32_t typeKey;
  bool hasBias;
  bool transposeA;
  bool transposeB;
  int64_t elementBytes;
  int64_t m;
  int64_t n;
  int64_t k;
};

/// The cube rounds its float sum after each fractal, which over a long K would break the bound.
/// So K is cut into the fewest slices that keep it, and the vector core adds those up.
inline int64_t ChooseSliceDepth(const MatmulProblem& problem) {
  const int64_t runDepth = ALIGNED_RUN_BYTES / problem.elementBytes;
  const auto depthOf = [&](int64_t k, int64_t slices) {
    return std::min(k, CeilDiv(k, slices * runDepth) * runDepth);
  };
  const int64_t bounded = std::min(problem.k, MAX_BOUNDED_DEPTH);
  int64_t slices = 1;
  while (CeilDiv(depthOf(bounded, slices) * problem.elementBytes, FRACTAL_BYTES) + slices - 1 >
         MAX_ROUNDINGS)
    ++slices;
  return depthOf(problem.k, slices);
}

/// A core's rows or columns of C.
struct Side {
  int64_t size;
  bool cutsTile;  ///< It has more than one tile, and ends inside the last.
};

inline Side SideOf(int64_t total, int64_t parts, int64_t base, bool inWholeTiles) {
  const int64_t even = CeilDiv(total, parts * FRACTAL_SIDE) * FRACTAL_SIDE;
  const int64_t size =
      std::min(total, inWholeTiles && even > base ? CeilDiv(even, base) * base : even);
  return {size, size > base && size < total && size % base != 0};
}

/// Fixes the shares that load the least into L1, since that takes longer than multiplying.
inline void ShareOut(const MatmulProblem& problem, int64_t cores,
                     matmul_tiling::MultiCoreMatmulTiling& tiler) {
  double least = INFINITY;
  for (int64_t down = 1; down <= cores; ++down) {
    for (const bool inWholeTiles : {true, false}) {
      const Side rows = SideOf(problem.m, down, BEST_BASE_M, inWholeTiles);
      const Side columns = SideOf(problem.n, cores / down, BEST_BASE_N, inWholeTiles);
      const int64_t loads = rows.size * CeilDiv(columns.size, BEST_BASE_N) +
                            columns.size * CeilDiv(rows.size, BEST_BASE_M);
      const double cost =
          static_cast<double>(loads) * (rows.cutsTile || columns.cutsTile ? UNALIGNED_COST : 1);
      if (cost >= least) continue;
      least = cost;
      const auto baseOf = [](int64_t size, int64_t best) {
        return static_cast<int32_t>(std::min(best, CeilDiv(size, FRACTAL_SIDE) * FRACTAL_SIDE));
      };
      tiler.SetSingleShape(static_cast<int32_t>(rows.size), static_cast<int32_t>(columns.size), -1);
      tiler.SetFixSplit(baseOf(rows.size, BEST_BASE_M), baseOf(columns.size, BEST_BASE_N), -1);
    }
  }
}

/// About what one core would take. For each fractal of C, the cube needs a cycle for each fractal
/// of K, and the copies through the workspace about 32; each fractal of a factor loads in about 8.
inline int64_t CyclesOnOneCore(const MatmulProblem& problem) {
  const int64_t down = CeilDiv(problem.m, FRACTAL_SIDE);
  const int64_t across = CeilDiv(problem.n, FRACTAL_SIDE);
  const int64_t deep = CeilDiv(problem.k * problem.elementBytes, FRACTAL_BYTES);
  return down * across * (deep + 32) + 8 * (down + across) * deep;
}

inline bool TileCube(const platform_ascendc::PlatformAscendC& platform,
                     const MatmulProblem& problem, AscendC::tiling::TCubeTiling& cube) {
  using matmul_tiling::CubeFormat;
  using matmul_tiling::DataType;
  using matmul_tiling::TPosition;
  const DataType types[] = {DataType::DT_FLOAT16, DataType::DT_FLOAT, DataType::DT_BF16};
  const auto m = static_cast<int32_t>(problem.m);
  const auto n = static_cast<int32_t>(problem.n);
  const auto k = static_cast<int32_t>(std::max<int64_t>(problem.k, 1));
  const int64_t cycles = CyclesOnOneCore(problem);
  const int64_t cores = cycles < MIN_CYCLES_TO_SHARE ? 1 : CoresThatPay(platform, cycles);

  matmul_tiling::MultiCoreMatmulTiling tiler(platform);
  tiler.SetDim(static_cast<int32_t>(cores));
  tiler.SetAType(TPosition::GM, CubeFormat::ND, types[problem.typeKey], problem.transposeA);
  tiler.SetBType(TPosition::GM, CubeFormat::ND, types[problem.typeKey], problem.transposeB);
  tiler.SetCType(TPosition::VECIN, CubeFormat::ND, DataType::DT_FLOAT);
  tiler.SetBiasType(TPosition::GM, CubeFormat::ND, DataType::DT_FLOAT);
  tiler.EnableBias(problem.hasBias);
  tiler.SetOrgShape(m, n, k);
  tiler.SetShape(m, n, k);
  ShareOut(problem, cores, tiler);
  tiler.SetTraverse(matmul_tiling::MatrixTraverse::FIRSTM);
  tiler.SetBufferSpace(-1, -1, -1);
  return tiler.GetTiling(cube) != -1;
}

/// Double-buffers the longest run of K that L1 has room for, since longer rows copy faster. A power
/// of two keeps them aligned. The tiler's own steps are for whole shares, and not for lines of
/// tiles.
inline void FillL1(const platform_ascendc::PlatformAscendC& platform, int64_t elementBytes,
                   MatmulActivationTilingData& tiling) {
  AscendC::tiling::TCubeTiling& cube = tiling.cube;
  const int64_t room =
      BytesOf(platform, platform_ascendc::CoreMemType::L1) - FLOAT_SIZE * cube.baseN;
  const int64_t blockBytes = elementBytes * (cube.baseM + cube.baseN) * cube.baseK;
  const int64_t blocks = std::max<int64_t>(1, CeilDiv(tiling.sliceDepth, cube.baseK));
  int64_t step = 1;
  while (4 * step * blockBytes <= room) step *= 2;
  cube.stepM = cube.stepN = 1;
  cube.stepKa = cube.stepKb = static_cast<int32_t>(std::min(step, blocks));
  cube.depthA1 = cube.depthB1 = 2 * cube.stepKa;
}

/// What UB has room for beside a tile and a row of Gather's offsets, in whole turns of the bank
/// groups.
inline int64_t ChooseStripLength(int64_t ubBytes, const MatmulActivationTilingData& tiling) {
  int64_t room = ubBytes - FLOAT_SIZE * (tiling.cube.baseM + 1) * tiling.cube.baseN;
  int64_t strips = tiling.sliceDepth < tiling.depth ? 3 : 2;
  if (tiling.activation == SINH) {
    room -= SELECT_BYTES + MAX_STRIP_LENGTH / 8 + FLOAT_SIZE * REPEAT_LENGTH;
    strips += SINH_SCRATCH_STRIPS;
  }
  return std::min(MAX_STRIP_LENGTH,
                  room / FLOAT_SIZE / strips / (2 * REPEAT_LENGTH) * (2 * REPEAT_LENGTH));
}

/// `tiling` already has the activation.
inline bool PlanMatmul(const platform_ascendc::PlatformAscendC& platform,
                       const MatmulProblem& problem, MatmulActivationTilingData& tiling) {
  if (!TileCube(platform, problem, tiling.cube)) return false;
  const AscendC::tiling::TCubeTiling& cube = tiling.cube;
  tiling.depth = static_cast<int32_t>(problem.k);
  tiling.sliceDepth = static_cast<int32_t>(ChooseSliceDepth(problem));
  FillL1(platform, problem.elementBytes, tiling);
  const int64_t tiles =
      std::max(CeilDiv(cube.singleCoreM, cube.baseM), CeilDiv(cube.singleCoreN, cube.baseN));
  tiling.lineTiles = static_cast<uint32_t>(CeilDiv(tiles, CeilDiv(tiles, MAX_LINE_TILES)));
  const int64_t stripLength =
      ChooseStripLength(BytesOf(platform, platform_ascendc::CoreMemType::UB), tiling);
  tiling.stripLength = static_cast<uint32_t>(stripLength);
  return stripLength >= cube.baseN;
}

}  // namespace wavetile_ops
