#include <cmath>

#include "../op_kernel/matmul_activation_tiling.h"
#include "matmul_plan.h"

// Last, since the vendor's header for tiling keys does not declare the types' codes.
#include "../op_kernel/matmul_activation_tiling_key.h"

namespace wavetile_ops {
namespace {

struct MatmulAttributes {
  bool Read(const gert::RuntimeAttrs* attrs) {
    return attrs != nullptr && ReadAttribute(attrs->GetInt(0), activation) &&
           ReadAttribute(attrs->GetFloat(1), alpha) && transposes.Read(attrs, 2) &&
           activation >= NO_ACTIVATION && activation < ACTIVATION_COUNT && std::isfinite(alpha);
  }

  int64_t activation = 0;
  float alpha = 0;
  Transposes transposes{};
};

ge::graphStatus InferActivatedShape(gert::InferShapeContext* context) {
  MatmulAttributes attributes;
  if (!attributes.Read(context->GetAttrs())) return ge::GRAPH_FAILED;
  return InferProductShape(*context, attributes.transposes);
}

ge::graphStatus InferProductType(gert::InferDataTypeContext* context) {
  return context->SetOutputDataType(0, ge::DT_FLOAT);
}

ge::graphStatus TileMatmul(gert::TilingContext* context) {
  const platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());
  auto* tiling = context->GetTilingData<MatmulActivationTilingData>();
  MatmulAttributes attributes;
  MatmulProblem problem{};
  if (tiling == nullptr || !attributes.Read(context->GetAttrs()) ||
      !ReadProblem(*context, attributes.transposes, problem)) {
    return ge::GRAPH_FAILED;
  }
  tiling->activation = static_cast<uint32_t>(attributes.activation);
  tiling->alpha = attributes.alpha;
  if (!PlanMatmul(platform, problem, *tiling) ||
      !SetWorkspace(*context, platform.GetLibApiWorkSpaceSize() + WorkspaceBytes(*tiling))) {
    return ge::GRAPH_FAILED;
  }
  context->SetBlockDim(static_cast<uint32_t>(BlocksOf(tiling->cube)));
  return context->SetTilingKey(GET_TPL_TILING_KEY(TypeKey(*context),
                                                  static_cast<uint64_t>(problem.transposes.a),
                                                  static_cast<uint64_t>(problem.transposes.b)));
}

}  // namespace
}  // namespace wavetile_ops

namespace ops {

class MatmulActivation : public OpDef {
 public:
  explicit MatmulActivation(const char* name) : OpDef(name) {
    using namespace wavetile_ops;
    const Types operandTypes{ge::DT_FLOAT16, ge::DT_FLOAT, ge::DT_BF16, ge::DT_FLOAT16,
                             ge::DT_BF16};
    Describe(Input("a"), operandTypes).AutoContiguous();
    Describe(Input("b"), operandTypes).AutoContiguous();
    Describe(Input("bias"), Types(operandTypes.size(), ge::DT_FLOAT), OPTIONAL).AutoContiguous();
    Describe(Output("c"), {ge::DT_FLOAT, ge::DT_FLOAT, ge::DT_FLOAT, ge::DT_FLOAT16, ge::DT_BF16});
    Attr("activation").AttrType(OPTIONAL).Int(NO_ACTIVATION);
    Attr("alpha").AttrType(OPTIONAL).Float(0.001F);
    Attr("transpose_a").AttrType(OPTIONAL).Bool(false);
    Attr("transpose_b").AttrType(OPTIONAL).Bool(false);
    SetInferShape(InferActivatedShape).SetInferDataType(InferProductType);
    AddAtlasA2AndA3(AICore().SetTiling(TileMatmul));
  }
};

OP_ADD(MatmulActivation);

}  // namespace ops
