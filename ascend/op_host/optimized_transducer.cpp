#include <cmath>

#include "transducer_plan.h"

namespace wavetile_ops {
namespace {

enum TransducerInput : size_t {
  LOGITS,
  TARGETS,
  LOGIT_LENGTHS,
  TARGET_LENGTHS,
  GRAD_SCALE,
  KEPT_LATTICE
};
enum TransducerOutput : size_t { LOSS, GRAD, LATTICE };

/// The values of the second version's last two attributes.
enum Reduction : int64_t { NO_REDUCTION, SUM, MEAN };
enum Pass : int64_t { LOSS_ONLY, LOSS_AND_GRAD, FORWARD, BACKWARD };

/// What the second version is asked for. All its outputs must be given, and those that the pass
/// does not write are empty.
struct Request {
  bool Read(const gert::RuntimeAttrs* attrs) {
    return attrs != nullptr && ReadAttribute(attrs->GetInt(6), reduction) &&
           ReadAttribute(attrs->GetInt(7), pass) && reduction >= NO_REDUCTION &&
           reduction <= MEAN && pass >= LOSS_ONLY && pass <= BACKWARD;
  }

  bool WantsGrad() const { return pass == LOSS_AND_GRAD || pass == BACKWARD; }
  gert::Shape Reduced(const gert::Shape& costs) const {
    return reduction == NO_REDUCTION ? costs : gert::Shape{1};
  }
  gert::Shape ShapeOf(size_t output, const gert::Shape& logits, const gert::Shape& costs) const {
    if (output == LOSS && pass != BACKWARD) return Reduced(costs);
    if (output == GRAD && WantsGrad()) return logits;
    return output == LATTICE && pass == FORWARD ? LatticeShape(logits) : gert::Shape{0};
  }

  static gert::Shape LatticeShape(gert::Shape logits) {
    if (!HasUnknownRank(logits)) logits.SetDim(logits.GetDimNum() - 1, ODDS_PLANE);
    return logits;
  }

  int64_t reduction = NO_REDUCTION;
  int64_t pass = LOSS_ONLY;
};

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

bool InferCosts(const gert::InferShapeContext& context, const gert::Shape* gradScale,
                gert::Shape& costs) {
  const gert::Shape* inputs[GRAD_SCALE];
  for (size_t i = 0; i < GRAD_SCALE; ++i) {
    inputs[i] = context.GetInputShape(i);
    if (inputs[i] == nullptr) return false;
  }
  return FindLossShape(*inputs[LOGITS], *inputs[TARGETS], *inputs[LOGIT_LENGTHS],
                       *inputs[TARGET_LENGTHS], gradScale, costs);
}

ge::graphStatus InferTransducerShapes(gert::InferShapeContext* context) {
  gert::Shape* loss = context->GetOutputShape(LOSS);
  if (loss == nullptr || !InferCosts(*context, context->GetOptionalInputShape(GRAD_SCALE), *loss)) {
    return ge::GRAPH_FAILED;
  }
  gert::Shape* grad = context->GetOutputShape(GRAD);
  if (grad != nullptr) *grad = *context->GetInputShape(LOGITS);
  return ge::GRAPH_SUCCESS;
}

ge::graphStatus InferV2Shapes(gert::InferShapeContext* context) {
  Request request;
  gert::Shape costs;
  if (!request.Read(context->GetAttrs()) || !InferCosts(*context, nullptr, costs))
    return ge::GRAPH_FAILED;
  for (size_t output = LOSS; output <= LATTICE; ++output) {
    gert::Shape* shape = context->GetOutputShape(output);
    if (shape == nullptr) return ge::GRAPH_FAILED;
    *shape = request.ShapeOf(output, *context->GetInputShape(LOGITS), costs);
  }
  return ge::GRAPH_SUCCESS;
}

ge::graphStatus InferTransducerTypes(gert::InferDataTypeContext* context) {
  context->SetOutputDataType(GRAD, context->GetInputDataType(LOGITS));  // Fails if it is absent.
  return context->SetOutputDataType(LOSS, ge::DT_FLOAT);
}

ge::graphStatus InferV2Types(gert::InferDataTypeContext* context) {
  context->SetOutputDataType(LATTICE, ge::DT_FLOAT);
  return InferTransducerTypes(context);
}

bool ReadBatch(const gert::TilingContext& context, OptimizedTransducerTilingData& tiling) {
  const Operand logits = InputOf(context, LOGITS);
  const Operand targets = InputOf(context, TARGETS);
  const Operand logitLengths = InputOf(context, LOGIT_LENGTHS);
  const Operand targetLengths = InputOf(context, TARGET_LENGTHS);
  gert::Shape loss;
  if (!logits.HasOneOf(FloatTypes()) || !logits.IsValid(logits.type) ||
      !targets.IsValid(ge::DT_INT32) || !logitLengths.IsValid(ge::DT_INT32) ||
      !targetLengths.IsValid(ge::DT_INT32) ||
      !FindLossShape(logits.shape, targets.shape, logitLengths.shape, targetLengths.shape, nullptr,
                     loss)) {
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
  tiling.hasGradScale = OptionalInputOf(context, GRAD_SCALE).isPresent ? 1 : 0;
  // A copy steps from frame to frame, and its gap in bytes is 32-bit.
  const int64_t frameRows = isPacked ? MaxWidth(tiling) : tiling.paddedWidth;
  return frameRows <= int64_t{UINT32_MAX} / ge::GetSizeByDataType(logits.type) / tiling.classes;
}

bool ReadAttributes(const gert::RuntimeAttrs* attrs, OptimizedTransducerTilingData& tiling) {
  bool isFused = false;
  bool oneSymPerFrame = false;
  float fastEmit = 0;
  if (attrs == nullptr || !ReadAttribute(attrs->GetInt(0), tiling.blank) ||
      !ReadAttribute(attrs->GetFloat(1), tiling.clamp) ||
      !ReadAttribute(attrs->GetBool(2), isFused) || !ReadAttribute(attrs->GetFloat(3), fastEmit) ||
      !ReadAttribute(attrs->GetFloat(4), tiling.delayPenalty) ||
      !ReadAttribute(attrs->GetBool(5), oneSymPerFrame)) {
    return false;
  }
  if (tiling.blank < 0) tiling.blank += tiling.classes;
  if (std::isinf(tiling.clamp))
    tiling.clamp = -1;  // Off, since a scale of 0 times infinity would be NaN.
  tiling.labelWeight = 1 + fastEmit;
  tiling.fusedLogSoftmax = isFused ? 1 : 0;
  tiling.oneSymPerFrame = oneSymPerFrame ? 1 : 0;
  return tiling.blank >= 0 && tiling.blank < tiling.classes && !std::isnan(tiling.clamp) &&
         std::isfinite(fastEmit) && fastEmit >= 0 && std::isfinite(tiling.delayPenalty);
}

bool ReadRequest(const gert::TilingContext& context, OptimizedTransducerTilingData& tiling) {
  const Operand logits = InputOf(context, LOGITS);
  const Operand grad = OutputOf(context, GRAD);
  const gert::Shape costs{tiling.batch};
  tiling.hasGrad = grad.isPresent ? 1 : 0;
  tiling.divisor = 1;
  return OutputOf(context, LOSS).Is(ge::DT_FLOAT, costs) &&
         (tiling.hasGradScale == 0 ||
          OptionalInputOf(context, GRAD_SCALE).Is(ge::DT_FLOAT, costs)) &&
         (!grad.isPresent || grad.Is(logits.type, logits.shape));
}

bool ReadV2Request(const gert::TilingContext& context, OptimizedTransducerTilingData& tiling) {
  Request request;
  if (!request.Read(context.GetAttrs())) return false;
  tiling.hasGrad = request.WantsGrad() ? 1 : 0;
  tiling.keepsLattice = request.pass == FORWARD ? 1 : 0;
  tiling.hasLattice = request.pass == BACKWARD ? 1 : 0;
  tiling.isReduced = request.reduction != NO_REDUCTION ? 1 : 0;
  tiling.divisor = request.reduction == MEAN ? static_cast<float>(tiling.batch) : 1;

  const Operand logits = InputOf(context, LOGITS);
  const gert::Shape costs{tiling.batch};
  for (size_t output = LOSS; output <= LATTICE; ++output) {
    const ge::DataType type = output == GRAD ? logits.type : ge::DT_FLOAT;
    if (!OutputOf(context, output).Is(type, request.ShapeOf(output, logits.shape, costs)))
      return false;
  }
  const Operand kept = OptionalInputOf(context, KEPT_LATTICE);
  return (tiling.hasGradScale == 0 ||
          OptionalInputOf(context, GRAD_SCALE).Is(ge::DT_FLOAT, request.Reduced(costs))) &&
         (request.pass == BACKWARD ? kept.Is(ge::DT_FLOAT, Request::LatticeShape(logits.shape))
                                   : !kept.isPresent);
}

template <bool (*Read)(const gert::TilingContext&, OptimizedTransducerTilingData&)>
ge::graphStatus TileTransducer(gert::TilingContext* context) {
  auto* tiling = context->GetTilingData<OptimizedTransducerTilingData>();
  if (tiling == nullptr) return ge::GRAPH_FAILED;
  *tiling = {};
  const bool isValid = ReadBatch(*context, *tiling) && Read(*context, *tiling) &&
                       ReadAttributes(context->GetAttrs(), *tiling);
  return isValid ? PlanTransducer(*context, *tiling) : ge::GRAPH_FAILED;
}

/// Declares the inputs, the output and the attributes that both versions start with.
void DescribeTransducer(ops::OpDef& op) {
  Describe(op.Input("logits"), FloatTypes()).AutoContiguous();
  Describe(op.Input("targets"), SameForAllTypes(ge::DT_INT32)).AutoContiguous();
  Describe(op.Input("logit_lengths"), SameForAllTypes(ge::DT_INT32)).AutoContiguous();
  Describe(op.Input("target_lengths"), SameForAllTypes(ge::DT_INT32)).AutoContiguous();
  Describe(op.Input("grad_scale"), SameForAllTypes(ge::DT_FLOAT), ops::OPTIONAL).AutoContiguous();
  Describe(op.Output("loss"), SameForAllTypes(ge::DT_FLOAT));
  op.Attr("blank").AttrType(ops::OPTIONAL).Int(-1);
  op.Attr("clamp").AttrType(ops::OPTIONAL).Float(-1.0F);
  op.Attr("fused_log_softmax").AttrType(ops::OPTIONAL).Bool(true);
  op.Attr("fastemit_lambda").AttrType(ops::OPTIONAL).Float(0.0F);
  op.Attr("delay_penalty").AttrType(ops::OPTIONAL).Float(0.0F);
  op.Attr("one_sym_per_frame").AttrType(ops::OPTIONAL).Bool(false);
}

}  // namespace
}  // namespace wavetile_ops

namespace ops {

/// The logits are padded, [B, T, U + 1, V], or packed, [rows, V]. The loss is not reduced.
class OptimizedTransducer : public OpDef {
 public:
  explicit OptimizedTransducer(const char* name) : OpDef(name) {
    using namespace wavetile_ops;
    DescribeTransducer(*this);
    Describe(Output("grad"), FloatTypes(), OPTIONAL);
    SetInferShape(InferTransducerShapes).SetInferDataType(InferTransducerTypes);
    AddAtlasA2AndA3(AICore().SetTiling(TileTransducer<ReadRequest>));
  }
};

/// The same for a training step: it can reduce the loss, and run its two passes apart.
class OptimizedTransducerV2 : public OpDef {
 public:
  explicit OptimizedTransducerV2(const char* name) : OpDef(name) {
    using namespace wavetile_ops;
    DescribeTransducer(*this);
    Describe(Input("kept_lattice"), SameForAllTypes(ge::DT_FLOAT), OPTIONAL).AutoContiguous();
    Describe(Output("grad"), FloatTypes());
    Describe(Output("lattice"), SameForAllTypes(ge::DT_FLOAT));
    Attr("reduction").AttrType(OPTIONAL).Int(NO_REDUCTION);
    Attr("passes").AttrType(OPTIONAL).Int(LOSS_ONLY);
    SetInferShape(InferV2Shapes).SetInferDataType(InferV2Types);
    AddAtlasA2AndA3(AICore().SetTiling(TileTransducer<ReadV2Request>));
  }
};

OP_ADD(OptimizedTransducer);
OP_ADD(OptimizedTransducerV2);

}  // namespace ops
