#include "../op_kernel/matmul_bias_tiling.h"
#include "matmul_cube.h"

// Last, since the vendor's header for tiling keys does not declare the types' codes.
#include "../op_kernel/matmul_bias_tiling_key.h"

namespace wavetile_ops {
namespace {

ge::graphStatus InferBiasedShape(gert::InferShapeContext* context) {
  Transposes transposes{};
  if (!transposes.Read(context->GetAttrs(), 0)) return ge::GRAPH_FAILED;
  return InferProductShape(*context, transposes);
}

ge::graphStatus TileOnCubes(gert::TilingContext* context) {
  const platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());
  auto* tiling = context->GetTilingData<MatmulBiasTilingData>();
  Transposes transposes{};
  MatmulProblem problem{};
  // A cube core can write only what it has multiplied, so K = 0 is left to MatmulActivation.
  if (tiling == nullptr || !transposes.Read(context->GetAttrs(), 0) ||
      !ReadProblem(*context, transposes, problem) || problem.resultBytes == FLOAT_SIZE ||
      problem.k == 0) {
    return ge::GRAPH_FAILED;
  }
  const Epilogue none{1, problem.resultBytes, 0};
  const Share share = ShareSearch(problem, none).Run(platform.GetCoreNumAic());
  if (!TileCube(platform, problem, share, problem.k, matmul_tiling::TPosition::GM, tiling->cube) ||
      !SetWorkspace(*context, platform.GetLibApiWorkSpaceSize())) {
    return ge::GRAPH_FAILED;
  }
  context->SetBlockDim(static_cast<uint32_t>(BlocksOf(tiling->cube)));
  return context->SetTilingKey(GET_TPL_TILING_KEY(
      TypeKey(*context), static_cast<uint64_t>(transposes.a), static_cast<uint64_t>(transposes.b)));
}

}  // namespace
}  // namespace wavetile_ops

namespace ops {

class MatmulBias : public OpDef {
 public:
  explicit MatmulBias(const char* name) : OpDef(name) {
    using namespace wavetile_ops;
    const Types halves{ge::DT_FLOAT16, ge::DT_BF16};
    Describe(Input("a"), halves).AutoContiguous();
    Describe(Input("b"), halves).AutoContiguous();
    Describe(Input("bias"), Types(halves.size(), ge::DT_FLOAT), OPTIONAL).AutoContiguous();
    Describe(Output("c"), halves);
    Attr("transpose_a").AttrType(OPTIONAL).Bool(false);
    Attr("transpose_b").AttrType(OPTIONAL).Bool(false);
    SetInferShape(InferBiasedShape).SetInferDataType(InferSameType);
    AddAtlasA2AndA3(AICore().SetTiling(TileOnCubes));
  }
};

OP_ADD(MatmulBias);

}  // namespace ops
