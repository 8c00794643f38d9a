// What the element-wise operators share on the host: inference, checks and how the work is split
// among the cores.
#pragma once

#include "../op_kernel/elementwise_buffers.h"
#include "operands.h"

namespace wavetile_ops {

// Cores start on L2 lines of their own, which is also the alignment that copies prefer.
constexpr int64_t CACHE_LINE_BYTES = 512;
// A core's share is cut into this many tiles where it can be, so that its pipes overlap,
constexpr int64_t TILES_THAT_OVERLAP = 4;
// but not into tiles so short that starting their instructions costs more than running them.
constexpr int64_t MIN_TILE_LENGTH = 2048;
// About what the vector unit gets through in a cycle, over all of an operator's instructions.
constexpr int64_t ELEMENTS_PER_CYCLE = 8;

template <size_t INPUTS>
ge::graphStatus InferCommonShape(gert::InferShapeContext* context) {
  gert::Shape* output = context->GetOutputShape(0);
  if (output == nullptr) return ge::GRAPH_FAILED;
  gert::Shape common{ge::UNKNOWN_DIM_NUM};
  for (size_t i = 0; i < INPUTS; ++i) {
    const gert::Shape* input = context->GetInputShape(i);
    if (input == nullptr || !MergeShape(common, *input)) return ge::GRAPH_FAILED;
  }
  *output = common;
  return ge::GRAPH_SUCCESS;
}

/// Sizes are in elements.
struct ElementwiseSplit {
  uint32_t cores;
  int64_t total;
  int64_t perCore;
  uint32_t perTile;
};

/// Checks the operands, fills `split`, and sets the block count and an empty workspace.
inline bool SplitElementwise(gert::TilingContext& context, size_t inputs, const Types& types,
                             ElementwiseSplit& split) {
  const Operand output = OutputOf(context, 0);
  if (!output.HasOneOf(types)) return false;
  for (size_t i = 0; i < inputs; ++i) {
    if (!InputOf(context, i).Is(output.type, output.shape)) return false;
  }

  const platform_ascendc::PlatformAscendC platform(context.GetPlatformInfo());
  const int64_t total = output.shape.GetShapeSize();
  const int64_t cores = BestCoreCount(platform, total / ELEMENTS_PER_CYCLE);
  const int64_t elementBytes = ge::GetSizeByDataType(output.type);
  const int64_t line = CACHE_LINE_BYTES / elementBytes;
  const int64_t ubLines =
      (BytesOf(platform, platform_ascendc::CoreMemType::UB) - BANK_SHIFT_BYTES) /
      UbBytesPerElement(static_cast<int64_t>(inputs), elementBytes) / line;
  if (cores == 0 || ubLines <= 0) return false;

  const int64_t coreLines = std::max<int64_t>(1, CeilDiv(CeilDiv(total, line), cores));
  const int64_t tileLines =
      std::max(CeilDiv(coreLines, TILES_THAT_OVERLAP), MIN_TILE_LENGTH / line);
  split.total = total;
  split.perCore = coreLines * line;
  split.perTile = static_cast<uint32_t>(std::min({ubLines, coreLines, tileLines}) * line);
  // Counted after rounding the share up, so that no core is left with nothing.
  split.cores = static_cast<uint32_t>(std::max<int64_t>(1, CeilDiv(total, split.perCore)));
  return SetWorkspace(context, 0) && context.SetBlockDim(split.cores) == ge::GRAPH_SUCCESS;
}

}  // namespace wavetile_ops
