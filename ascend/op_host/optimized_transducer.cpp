#include <cmath>

#include "../op_kernel/optimized_transducer_tiling.h"
#include "../op_kernel/optimized_transducer_tiling_key.h"
#include "operands.h"

namespace wavetile_ops {
namespace {

enum TransducerInput : size_t { LOGITS, TARGETS, LOGIT_LENGTHS, TARGET_LENGTHS, GRAD_SCALE };
enum TransducerOutput : size_t { LOSS, GRAD };

// A tile's rows come in eights, so that their results start on a block. Its pitch is a multiple of
// 16, so that the rows do, in 16-bit types too.
constexpr int64_t TILE_ROW_MULTIPLE = 8;
constexpr int64_t TILE_PITCH_MULTIPLE = 16;
// The two row stages' cycles, from the timing model: for each segment, row and three classes.
constexpr int64_t SEGMENT_CYCLES = 900;
constexpr int64_t ROW_CYCLES = 35;
constexpr int64_t CLASSES_PER_CYCLE = 3;
// What the row split adds: two barriers, and segments that are cut between cores. Waiting at the
// barriers for the slowest core adds an eighth more.
constexpr int64_t ROW_SPLIT_CYCLES = 4000;

/// Finds the loss's shape, [B], from whichever inputs know it. `gradScale` may be null.
bool FindLossShape(const gert::Shape& logits, gert::Shape targets, const gert::Shape& logitLengths,
                   const gert::Shape& targetLengths, const gert::Shape* gradScale,
                   gert::Shape& loss) {
  const bool isPadded = logits.GetDimNum() == 4;
  if (!isPadded && logits.GetDimNum() != 2 && !HasUnknownRank(logits)) return false;
  if (!MergeShape(targets, {isPadded ? logits.GetDim(0) : ge::UNKNOWN_DIM, ge::UNKNOWN_DIM}))
    return false;
  loss = gert::Shape{targets.GetDim(0)};
  return MergeShape(loss, logitLengths) && MergeShape(loss, targetLengths) &&
         (gradScale == nullptr || MergeShape(loss, *gradScale));
}

ge::graphStatus InferTransducerShapes(gert::InferShapeContext* context) {
  const gert::Shape* inputs[GRAD_SCALE];
  for (size_t i = 0; i < GRAD_SCALE; ++i) {
    inputs[i] = context->GetInputShape(i);
    if (inputs[i] == nullptr) return ge::GRAPH_FAILED;
  }
  gert::Shape* loss = context->GetOutputShape(LOSS);
  if (loss == nullptr ||
      !FindLossShape(*inputs[LOGITS], *inputs[TARGETS], *inputs[LOGIT_LENGTHS],
                     *inputs[TARGET_LENGTHS], context->GetOptionalInputShape(GRAD_SCALE), *loss)) {
    return ge::GRAPH_FAILED;
  }
  gert::Shape* grad = context->GetOutputShape(GRAD);
  if (grad != nullptr) *grad = *inputs[LOGITS];
  return ge::GRAPH_SUCCESS;
}

ge::graphStatus InferTransducerTypes(gert::InferDataTypeContext* context) {
  context->SetOutputDataType(GRAD, context->GetInputDataType(LOGITS));  // Fails if it is absent.
  return context->SetOutputDataType(LOSS, ge::DT_FLOAT);
}

/// The widest lattice, U + 1, that the tensors have room for.
int64_t MaxWidth(const OptimizedTransducerTilingData& tiling) {
  return std::min(tiling.targetWidth + 1, tiling.isPacked != 0 ? tiling.rows : tiling.paddedWidth);
}

bool ReadOperands(const gert::TilingContext& context, OptimizedTransducerTilingData& tiling,
                  uint32_t& typeKey) {
  const Operand logits = InputOf(context, LOGITS);
  const Operand targets = InputOf(context, TARGETS);
  const Operand logitLengths = InputOf(context, LOGIT_LENGTHS);
  const Operand targetLengths = InputOf(context, TARGET_LENGTHS);
  const Operand gradScale = OptionalInputOf(context, GRAD_SCALE);
  const Operand grad = OutputOf(context, GRAD);
  gert::Shape loss;
  if (!logits.FindType(FloatTypes(), typeKey) || !logits.IsValid(logits.type) ||
      !targets.IsValid(ge::DT_INT32) || !logitLengths.IsValid(ge::DT_INT32) ||
      !targetLengths.IsValid(ge::DT_INT32) ||
      !FindLossShape(logits.shape, targets.shape, logitLengths.shape, targetLengths.shape, nullptr,
                     loss) ||
      !OutputOf(context, LOSS).Is(ge::DT_FLOAT, loss) ||
      (gradScale.isPresent && !gradScale.Is(ge::DT_FLOAT, loss)) ||
      (grad.isPresent && !grad.Is(logits.type, logits.shape))) {
    return false;
  }
  const bool isPacked = logits.shape.GetDimNum() == 2;
  tiling.batch = loss.GetDim(0);
  tiling.classes = logits.shape.GetDim(isPacked ? 1 : 3);
  if (tiling.classes == 0) return false;
  tiling.rows = logits.shape.GetShapeSize() / tiling.classes;
  if (tiling.batch == 0 && tiling.rows > 0) return false;  // Packed rows that no utterance has.
  tiling.paddedFrames = isPacked ? 0 : logits.shape.GetDim(1);
  tiling.paddedWidth = isPacked ? 0 : logits.shape.GetDim(2);
  tiling.targetWidth = targets.shape.GetDim(1);
  tiling.isPacked = isPacked ? 1 : 0;
  tiling.hasGrad = grad.isPresent ? 1 : 0;
  tiling.hasGradScale = gradScale.isPresent ? 1 : 0;
  // A copy steps from frame to frame, and its gap in bytes is 32-bit.
  const int64_t frameRows = isPacked ? MaxWidth(tiling) : tiling.paddedWidth;
  return frameRows <= int64_t{UINT32_MAX} / ge::GetSizeByDataType(logits.type) / tiling.classes;
}

bool ReadAttributes(const gert::RuntimeAttrs* attrs, OptimizedTransducerTilingData& tiling) {
  bool isFused = false;
  bool oneSymPerFrame = false;
  float fastEmit = 0;
  if (attrs == nullptr || !Take(attrs->GetInt(0), tiling.blank) ||
      !Take(attrs->GetFloat(1), tiling.clamp) || !Take(attrs->GetBool(2), isFused) ||
      !Take(attrs->GetFloat(3), fastEmit) || !Take(attrs->GetFloat(4), tiling.delayPenalty) ||
      !Take(attrs->GetBool(5), oneSymPerFrame)) {
    return false;
  }
  if (tiling.blank < 0) tiling.blank += tiling.classes;
  if (std::isinf(tiling.clamp))
    tiling.clamp = -1;  // No limit, even when a scale of 0 multiplies it.
  tiling.labelWeight = 1 + fastEmit;
  tiling.fusedLogSoftmax = isFused ? 1 : 0;
  tiling.oneSymPerFrame = oneSymPerFrame ? 1 : 0;
  return tiling.blank >= 0 && tiling.blank < tiling.classes && !std::isnan(tiling.clamp) &&
         std::isfinite(fastEmit) && fastEmit >= 0 && std::isfinite(tiling.delayPenalty);
}

/// Enough for any lengths that fit the tensors; the kernel lays it out by the real ones.
int64_t WorkspaceFloats(const OptimizedTransducerTilingData& tiling) {
  const int64_t width = MaxWidth(tiling);
  const int64_t lines = std::min(tiling.batch * width, tiling.rows);
  const int64_t margin = std::min<int64_t>(width, STRIP_COLUMNS) + BLOCK_STEPS;
  const int64_t plane = tiling.rows + lines * margin;
  // Only a lattice of more than one strip has edges, which bounds its frames.
  const int64_t edges =
      width > STRIP_COLUMNS ? tiling.rows / STRIP_COLUMNS * (EDGE_FLOATS + BLOCK_STEPS) : 0;
  return (tiling.hasGrad != 0 ? PLANE_COUNT : MAX_PLANE) * plane + edges;
}

int64_t CoresForUtterances(const platform_ascendc::PlatformAscendC& platform,
                           const OptimizedTransducerTilingData& tiling) {
  return std::min<int64_t>({platform.GetCoreNumAiv(), MAX_CORES, tiling.batch});
}

/// 0 if giving each utterance to one core is likely to be faster.
int64_t CoresForRowSplit(const platform_ascendc::PlatformAscendC& platform,
                         const OptimizedTransducerTilingData& tiling) {
  if (tiling.batch == 0) return 0;
  const int64_t segments = tiling.batch * MaxWidth(tiling) + tiling.rows / SEGMENT_FRAMES;
  const int64_t cycles =
      segments * SEGMENT_CYCLES + tiling.rows * (ROW_CYCLES + tiling.classes / CLASSES_PER_CYCLE);
  const int64_t rowCores = std::min<int64_t>(CoresThatPay(platform, cycles), MAX_CORES);
  // Lengths differ, so the busiest core has about half an utterance more than the mean.
  const int64_t each = cycles / tiling.batch;
  const int64_t dealt = std::max(each, cycles / platform.GetCoreNumAiv() + each / 2);
  return cycles / rowCores * 9 / 8 + ROW_SPLIT_CYCLES < dealt ? rowCores : 0;
}

ge::graphStatus TileTransducer(gert::TilingContext* context) {
  auto* tiling = context->GetTilingData<OptimizedTransducerTilingData>();
  uint32_t typeKey = 0;
  if (tiling == nullptr || !ReadOperands(*context, *tiling, typeKey) ||
      !ReadAttributes(context->GetAttrs(), *tiling)) {
    return ge::GRAPH_FAILED;
  }
  const int64_t pitch =
      std::min(CeilDiv(tiling->classes, TILE_PITCH_MULTIPLE) * TILE_PITCH_MULTIPLE,
               TILE_FLOATS / TILE_ROW_MULTIPLE);
  tiling->tilePitch = static_cast<uint32_t>(pitch);
  tiling->tileRows = static_cast<uint32_t>(std::min<int64_t>(
      SEGMENT_FRAMES, TILE_FLOATS / pitch / TILE_ROW_MULTIPLE * TILE_ROW_MULTIPLE));

  const platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());
  const int64_t rowCores = CoresForRowSplit(platform, *tiling);
  const bool splitsRows = rowCores > 0;
  tiling->splitsRows = splitsRows ? 1 : 0;
  context->SetBlockDim(static_cast<uint32_t>(
      std::max({int64_t{1}, rowCores, CoresForUtterances(platform, *tiling)})));
  // Starts the blocks together, or a barrier could wait for a core that another stream holds.
  if (splitsRows) context->SetScheduleMode(1);

  const int64_t workspace = platform.GetLibApiWorkSpaceSize() +
                            WorkspaceFloats(*tiling) * static_cast<int64_t>(sizeof(float));
  if (!SetWorkspace(*context, workspace)) return ge::GRAPH_FAILED;
  return context->SetTilingKey(GET_TPL_TILING_KEY(typeKey));
}

}  // namespace
}  // namespace wavetile_ops

namespace ops {

/// The logits are padded, [B, T, U + 1, V], or packed, [rows, V]. The loss is not reduced.
class OptimizedTransducer : public OpDef {
 public:
  explicit OptimizedTransducer(const char* name) : OpDef(name) {
    using namespace wavetile_ops;
    Describe(Input("logits"), FloatTypes()).AutoContiguous();
    Describe(Input("targets"), Always(ge::DT_INT32)).AutoContiguous();
    Describe(Input("logit_lengths"), Always(ge::DT_INT32)).AutoContiguous();
    Describe(Input("target_lengths"), Always(ge::DT_INT32)).AutoContiguous();
    Describe(Input("grad_scale"), Always(ge::DT_FLOAT), OPTIONAL).AutoContiguous();
    Describe(Output("loss"), Always(ge::DT_FLOAT));
    Describe(Output("grad"), FloatTypes(), OPTIONAL);
    Attr("blank").AttrType(OPTIONAL).Int(-1);
    Attr("clamp").AttrType(OPTIONAL).Float(-1.0F);
    Attr("fused_log_softmax").AttrType(OPTIONAL).Bool(true);
    Attr("fastemit_lambda").AttrType(OPTIONAL).Float(0.0F);
    Attr("delay_penalty").AttrType(OPTIONAL).Float(0.0F);
    Attr("one_sym_per_frame").AttrType(OPTIONAL).Bool(false);
    SetInferShape(InferTransducerShapes).SetInferDataType(InferTransducerTypes);
    AddAtlasA2AndA3(AICore().SetTiling(TileTransducer));
  }
};

OP_ADD(OptimizedTransducer);

}  // namespace ops
