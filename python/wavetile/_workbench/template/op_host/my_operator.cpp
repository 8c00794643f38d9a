// MyOperator on the host: its definition, its output's shape and type, and its tiling.
#include <algorithm>
#include <vector>

#include "../op_kernel/my_operator_tiling.h"
#include "register/op_def_registry.h"
#include "tiling/platform/platform_ascendc.h"

namespace optiling {

// The kernel's buffers for one tile must fit in a core's UB, which has 192 KB.
constexpr int64_t TILE_LENGTH = 1024;
// A share is a multiple of this, so that in every type it starts on a 512-byte line of the cache.
constexpr int64_t SHARE_UNIT = 256;
// Each core adds to the time of the launch, so it must have enough to do.
constexpr int64_t LEAST_SHARE = 4096;

static int64_t DivideUp(int64_t count, int64_t size) { return (count + size - 1) / size; }

static ge::graphStatus SplitMyOperator(gert::TilingContext* context) {
  const gert::Shape& shape = context->GetInputShape(0)->GetStorageShape();
  if (shape != context->GetInputShape(1)->GetStorageShape()) return ge::GRAPH_FAILED;
  const platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());

  auto* tiling = context->GetTilingData<MyOperatorTilingData>();
  tiling->length = shape.GetShapeSize();
  const int64_t share = std::max(LEAST_SHARE, DivideUp(tiling->length, platform.GetCoreNumAiv()));
  tiling->coreLength = DivideUp(share, SHARE_UNIT) * SHARE_UNIT;
  tiling->tileLength = TILE_LENGTH;

  const int64_t cores = std::max<int64_t>(1, DivideUp(tiling->length, tiling->coreLength));
  context->GetWorkspaceSizes(1)[0] = 0;
  return context->SetBlockDim(static_cast<uint32_t>(cores));
}

}  // namespace optiling

namespace ops {

static ge::graphStatus InferMyOperatorShape(gert::InferShapeContext* context) {
  *context->GetOutputShape(0) = *context->GetInputShape(0);
  return ge::GRAPH_SUCCESS;
}

static ge::graphStatus InferMyOperatorType(gert::InferDataTypeContext* context) {
  return context->SetOutputDataType(0, context->GetInputDataType(0));
}

class MyOperator : public OpDef {
 public:
  explicit MyOperator(const char* name) : OpDef(name) {
    // Each position in these lists is one combination of types, which gets a kernel of its own.
    const std::vector<ge::DataType> types{ge::DT_FLOAT, ge::DT_FLOAT16, ge::DT_BF16};
    const std::vector<ge::Format> formats(types.size(), ge::FORMAT_ND);
    Input("x").ParamType(REQUIRED).DataType(types).Format(formats).AutoContiguous();
    Input("y").ParamType(REQUIRED).DataType(types).Format(formats).AutoContiguous();
    Output("z").ParamType(REQUIRED).DataType(types).Format(formats);

    SetInferShape(InferMyOperatorShape).SetInferDataType(InferMyOperatorType);
    AICore().SetTiling(optiling::SplitMyOperator).AddConfig("ascend910b").AddConfig("ascend910_93");
  }
};

OP_ADD(MyOperator);

}  // namespace ops
