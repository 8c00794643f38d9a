// How a loss is shared among the cores, and the workspace that it needs.
#pragma once

#include "../op_kernel/optimized_transducer_tiling.h"
#include "operands.h"

// Last, since the vendor's header for tiling keys does not declare the types' codes.
#include "../op_kernel/optimized_transducer_tiling_key.h"

namespace wavetile_ops {

// A tile has a multiple of 8 rows, so that its per-row results start on a 32-byte block. Its pitch
// is a multiple of 16, so that each row does too, even in a 16-bit type.
constexpr int64_t TILE_ROW_MULTIPLE = 8;
constexpr int64_t TILE_PITCH_MULTIPLE = 16;
// The cycles of the log-probability and gradient stages, from the timing model: for each segment,
// row and three classes.
constexpr int64_t SEGMENT_CYCLES = 900;
constexpr int64_t ROW_CYCLES = 35;
constexpr int64_t CLASSES_PER_CYCLE = 3;
// What the row split adds: two barriers, and segments that are cut between cores. Waiting at the
// barriers for the slowest core adds an eighth more.
constexpr int64_t ROW_SPLIT_CYCLES = 4000;

/// The widest lattice, U + 1, that the tensors have room for.
inline int64_t MaxWidth(const OptimizedTransducerTilingData& tiling) {
  return std::min(tiling.targetWidth + 1, tiling.isPacked != 0 ? tiling.rows : tiling.paddedWidth);
}

/// The floats of workspace that are enough for any lengths that fit the tensors; the kernel lays it
/// out by the real ones.
inline int64_t WorkspaceFloats(const OptimizedTransducerTilingData& tiling) {
  const int64_t width = MaxWidth(tiling);
  const int64_t lines = std::min(tiling.batch * width, tiling.rows);
  const int64_t margin = std::min<int64_t>(width, STRIP_COLUMNS) + BLOCK_STEPS;
  const int64_t plane = tiling.rows + lines * margin;
  // Only a lattice of more than one strip has edges, and it has at most rows / STRIP_COLUMNS
  // frames.
  const int64_t edges =
      width > STRIP_COLUMNS ? tiling.rows / STRIP_COLUMNS * (EDGE_FLOATS + BLOCK_STEPS) : 0;
  return (tiling.hasGrad != 0 || tiling.keepsLattice != 0 ? PLANE_COUNT : MAX_PLANE) * plane +
         edges;
}

inline int64_t CoresForUtterances(const platform_ascendc::PlatformAscendC& platform,
                                  const OptimizedTransducerTilingData& tiling) {
  return std::min<int64_t>({platform.GetCoreNumAiv(), MAX_CORES, tiling.batch});
}

/// The cores to share the rows among, or 0 if giving each utterance to one core is likely to be
/// faster.
inline int64_t CoresForRowSplit(const platform_ascendc::PlatformAscendC& platform,
                                const OptimizedTransducerTilingData& tiling) {
  if (tiling.batch == 0) return 0;
  const int64_t segments = tiling.batch * MaxWidth(tiling) + tiling.rows / SEGMENT_FRAMES;
  const int64_t cycles =
      segments * SEGMENT_CYCLES + tiling.rows * (ROW_CYCLES + tiling.classes / CLASSES_PER_CYCLE);
  const int64_t rowCores = std::min<int64_t>(BestCoreCount(platform, cycles), MAX_CORES);
  // Lengths differ, so the busiest core has about half an utterance more than the mean.
  const int64_t each = cycles / tiling.batch;
  const int64_t batchSplitCycles = std::max(each, cycles / platform.GetCoreNumAiv() + each / 2);
  return cycles / rowCores * 9 / 8 + ROW_SPLIT_CYCLES < batchSplitCycles ? rowCores : 0;
}

/// Completes `tiling`, which has what the operands and the attributes say.
inline ge::graphStatus PlanTransducer(gert::TilingContext& context,
                                      OptimizedTransducerTilingData& tiling) {
  const int64_t pitch = std::min(CeilDiv(tiling.classes, TILE_PITCH_MULTIPLE) * TILE_PITCH_MULTIPLE,
                                 TILE_FLOATS / TILE_ROW_MULTIPLE);
  tiling.tilePitch = static_cast<uint32_t>(pitch);
  tiling.tileRows = static_cast<uint32_t>(std::min<int64_t>(
      SEGMENT_FRAMES, TILE_FLOATS / pitch / TILE_ROW_MULTIPLE * TILE_ROW_MULTIPLE));

  const platform_ascendc::PlatformAscendC platform(context.GetPlatformInfo());
  const int64_t rowCores = CoresForRowSplit(platform, tiling);
  const bool splitsRows = rowCores > 0;
  tiling.splitsRows = splitsRows ? 1 : 0;
  context.SetBlockDim(static_cast<uint32_t>(
      std::max({int64_t{1}, rowCores, CoresForUtterances(platform, tiling)})));
  // Starts the blocks together, or a barrier could wait for a core that another stream holds.
  if (splitsRows || tiling.isReduced != 0) context.SetScheduleMode(1);

  // The costs start on a cache line of their own, since the edges go through the scalar unit's
  // cache.
  tiling.costsOffset = CeilDiv(WorkspaceFloats(tiling), BLOCK_STEPS) * BLOCK_STEPS;
  const int64_t floats = tiling.costsOffset + (tiling.isReduced != 0 ? tiling.batch : 0);
  const int64_t workspace =
      platform.GetLibApiWorkSpaceSize() +
      (tiling.hasLattice != 0 ? 0 : floats) * static_cast<int64_t>(sizeof(float));
  if (!SetWorkspace(context, workspace)) return ge::GRAPH_FAILED;
  return context.SetTilingKey(GET_TPL_TILING_KEY(TypeKey(context)));
}

}  // namespace wavetile_ops
