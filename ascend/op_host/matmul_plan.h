// How MatmulActivation's work is cut up: along K, between a cube core's vector cores, and into UB.
#pragma once

#include "../op_kernel/matmul_activation_tiling.h"
#include "matmul_cube.h"

namespace wavetile_ops {

// The error bound, 2^-17 for K up to 4096, allows a sum to be rounded this many times.
constexpr int64_t MAX_ROUNDINGS = 128;
constexpr int64_t MAX_BOUNDED_DEPTH = 4096;
// Cycles for each element, from the timing model: copying it in and out, and one vector
// instruction.
constexpr double VECTOR_COPY_CYCLES = 0.06;
constexpr double INSTRUCTION_CYCLES = 0.02;
// Indexed by ActivationKind: the vector instructions that it takes, beyond the one that a plain
// copy takes.
constexpr int64_t FURTHER_INSTRUCTIONS[] = {0, 0, 0, 20, 0, 17, 6, 29, 8};
static_assert(sizeof(FURTHER_INSTRUCTIONS) / sizeof(int64_t) == ACTIVATION_COUNT,
              "each activation needs an entry");
// The cube core pauses between requests, so larger panels are faster. But only this many tiles
// of a request are handed over as they are finished.
constexpr int64_t MAX_PANEL_TILES = 13;
// Select keeps its state in the last 8 KiB of UB.
constexpr int64_t SELECT_BYTES = 8192;
// Two of these in flight hide a copy's latency, and longer ones would delay the last.
constexpr int64_t MAX_STRIP_LENGTH = 8192;
constexpr int64_t REPEAT_LENGTH = 64;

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

/// Chooses the panel size that gives the fewest panels, and among those the most even ones. With
/// `needsBoth`, it counts the panels of the busier of the two vector cores.
inline void ChoosePanels(bool needsBoth, MatmulActivationTilingData& tiling) {
  const AscendC::tiling::TCubeTiling& cube = tiling.cube;
  const int64_t tilesDown = CeilDiv(cube.singleCoreM, cube.baseM);
  const int64_t tilesAcross = CeilDiv(cube.singleCoreN, cube.baseN);
  std::pair<int64_t, int64_t> least{INT64_MAX, 0};
  for (int64_t down = 1; down <= MAX_PANEL_TILES; ++down) {
    for (int64_t across = 1; down * across <= MAX_PANEL_TILES; ++across) {
      const int64_t panels = CeilDiv(tilesDown, down) * CeilDiv(tilesAcross, across);
      const std::pair<int64_t, int64_t> cost{CeilDiv(panels, needsBoth ? VECTORS_PER_CUBE : 1),
                                             down * across};
      if (cost >= least) continue;
      least = cost;
      tiling.panelRows = static_cast<uint32_t>(down * cube.baseM);
      tiling.panelColumns = static_cast<uint32_t>(across * cube.baseN);
    }
  }
}

/// The longest strip that UB has room for, as a multiple of 512 bytes, which spans all the bank
/// groups. Each queue holds two strips.
inline int64_t ChooseStripLength(int64_t room, const MatmulActivationTilingData& tiling) {
  int64_t strips = tiling.sliceDepth < tiling.depth ? 6 : 4;
  if (FURTHER_INSTRUCTIONS[tiling.activation] > 0) {
    room -= SELECT_BYTES + MAX_STRIP_LENGTH / 8 + FLOAT_SIZE * REPEAT_LENGTH;
    strips += SCRATCH_STRIPS;
  }
  return std::min(MAX_STRIP_LENGTH,
                  room / FLOAT_SIZE / strips / (2 * REPEAT_LENGTH) * (2 * REPEAT_LENGTH));
}

/// `tiling` already has the activation.
inline bool PlanMatmul(const platform_ascendc::PlatformAscendC& platform,
                       const MatmulProblem& problem, MatmulActivationTilingData& tiling) {
  tiling.depth = static_cast<int32_t>(problem.k);
  tiling.sliceDepth = static_cast<int32_t>(ChooseSliceDepth(problem));
  tiling.resultBytes = static_cast<uint32_t>(problem.resultBytes);
  const Epilogue epilogue{
      VECTORS_PER_CUBE, FLOAT_SIZE,
      VECTOR_COPY_CYCLES +
          INSTRUCTION_CYCLES * static_cast<double>(FURTHER_INSTRUCTIONS[tiling.activation])};
  const Share share = ShareSearch(problem, epilogue).Run(platform.GetCoreNumAic());
  if (!TileCube(platform, problem, share, tiling.sliceDepth, matmul_tiling::TPosition::VECIN,
                tiling.cube)) {
    return false;
  }
  // Both vector cores are needed if they are the bottleneck, or if K is sliced, since a vector core
  // has no request waiting between its slices.
  ChoosePanels(tiling.sliceDepth < tiling.depth ||
                   VectorCycles(share, epilogue) > CubeCycles(problem, share, FLOAT_SIZE),
               tiling);
  const int64_t stripLength =
      ChooseStripLength(BytesOf(platform, platform_ascendc::CoreMemType::UB), tiling);
  tiling.stripLength = static_cast<uint32_t>(stripLength);
  return stripLength >= tiling.cube.baseN;
}

/// Each vector core needs room for a panel of tiles, and if K is sliced, for a second panel of
/// partial sums.
inline int64_t WorkspaceBytes(const MatmulActivationTilingData& tiling) {
  return BlocksOf(tiling.cube) * VECTORS_PER_CUBE * (tiling.sliceDepth < tiling.depth ? 2 : 1) *
         FLOAT_SIZE * tiling.panelRows * tiling.panelColumns;
}

}  // namespace wavetile_ops
