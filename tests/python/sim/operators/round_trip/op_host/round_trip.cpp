// The attribute plants one mistake in the host code.
#include <string>

#include "../op_kernel/round_trip_tiling.h"
#include "register/op_def_registry.h"
#include "tiling/platform/platform_ascendc.h"

namespace {

ge::graphStatus Tile(gert::TilingContext* context) {
  const std::string mistake = context->GetAttrs()->GetStr(0);
  auto* plan = context->GetTilingData<RoundTripTiling>();
  plan->adds = mistake == "adds to half";
  plan->stored = plan->adds || mistake == "lost tile" ? 32 : 64;
  if (mistake == "short tiling data") context->GetRawTilingData()->SetDataSize(8);
  const platform_ascendc::PlatformAscendC chip(context->GetPlatformInfo());
  context->GetWorkspaceSizes(1)[0] =
      (mistake == "no system workspace" ? 0 : chip.GetLibApiWorkSpaceSize()) +
      (mistake == "no user workspace" ? 0 : 256);
  context->SetTilingKey(mistake == "unknown key" ? 9 : 1);
  if (mistake != "no schedule mode") context->SetScheduleMode(1);
  return context->SetBlockDim(2);
}

ge::graphStatus Infer(gert::InferShapeContext* context) {
  if (context->GetAttrs()->GetStr(0) != std::string("empty inference"))
    *context->GetOutputShape(0) = *context->GetInputShape(0);
  return ge::GRAPH_SUCCESS;
}

}  // namespace

namespace ops {

struct RoundTrip : OpDef {
  explicit RoundTrip(const char* name) : OpDef(name) {
    Input("x").DataType({ge::DT_FLOAT});
    Output("y").DataType({ge::DT_FLOAT});
    Attr("mistake").AttrType(OPTIONAL).String("");
    SetInferShape(Infer);
    AICore().SetTiling(Tile).AddConfig("ascend910b");
  }
};
OP_ADD(RoundTrip);

}  // namespace ops
