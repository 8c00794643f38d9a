#include <cmath>

#include "../op_kernel/matmul_activation_tiling.h"
#include "../op_kernel/matmul_activation_tiling_key.h"
#include "matmul_plan.h"

namespace wavetile_ops {
namespace {

struct MatmulAttributes {
  bool Read(const gert::RuntimeAttrs* attrs) {
    return attrs != nullptr && Take(attrs->GetInt(0), activation) &&
           Take(attrs->GetFloat(1), alpha) && Take(attrs->GetBool(2), transposeA) &&
           Take(attrs->GetBool(3), transposeB) && activation >= NO_ACTIVATION &&
           activation <= SINH && std::isfinite(alpha);
  }

  int64_t activation = 0;
  float alpha = 0;
  bool transposeA = false;
  bool transposeB = false;
};

/// A is [..., M, K], or [K, M] if transposed; B is [K, N], or [N, K]; the bias is [N] or null.
bool FindProductShape(const gert::Shape& a, gert::Shape b, const gert::Shape* bias,
                      const MatmulAttributes& attributes, gert::Shape& c) {
  const gert::Shape anyMatrix{ge::UNKNOWN_DIM, ge::UNKNOWN_DIM};
  if (!MergeShape(b, anyMatrix)) return false;
  gert::Shape columns{b.GetDim(attributes.transposeB ? 0 : 1)};
  if (bias != nullptr && !MergeShape(columns, *bias)) return false;

  c = a;
  if (attributes.transposeA) {
    if (!MergeShape(c, anyMatrix)) return false;
    c = gert::Shape{c.GetDim(1), c.GetDim(0)};
  }
  if (HasUnknownRank(c)) return true;
  const size_t rank = c.GetDimNum();
  int64_t depth = b.GetDim(attributes.transposeB ? 1 : 0);
  if (rank < 2 || !MergeSize(depth, c.GetDim(rank - 1))) return false;
  c.SetDim(rank - 1, columns.GetDim(0));
  return true;
}

ge::graphStatus InferProductShape(gert::InferShapeContext* context) {
  const gert::Shape* a = context->GetInputShape(0);
  const gert::Shape* b = context->GetInputShape(1);
  gert::Shape* c = context->GetOutputShape(0);
  MatmulAttributes attributes;
  const bool fits = a != nullptr && b != nullptr && c != nullptr &&
                    attributes.Read(context->GetAttrs()) &&
                    FindProductShape(*a, *b, context->GetOptionalInputShape(2), attributes, *c);
  return fits ? ge::GRAPH_SUCCESS : ge::GRAPH_FAILED;
}

ge::graphStatus InferProductType(gert::InferDataTypeContext* context) {
  return context->SetOutputDataType(0, ge::DT_FLOAT);
}

/// The Matmul API finds the rows of a tile, of which there can be 256, by 32-bit offsets.
bool TileOffsetsFit(int64_t rows, int64_t columns) {
  return std::min<int64_t>(rows, 256) * columns <= INT32_MAX;
}

bool ReadProblem(const gert::TilingContext& context, const MatmulAttributes& attributes,
                 MatmulProblem& problem) {
  const Operand a = InputOf(context, 0);
  const Operand b = InputOf(context, 1);
  const Operand bias = OptionalInputOf(context, 2);
  gert::Shape c;
  if (!a.FindType(FloatTypes(), problem.typeKey) || !a.IsValid(a.type) || !b.IsValid(a.type) ||
      (bias.isPresent && !bias.IsValid(ge::DT_FLOAT)) ||
      !FindProductShape(a.shape, b.shape, bias.isPresent ? &bias.shape : nullptr, attributes, c) ||
      !OutputOf(context, 0).Is(ge::DT_FLOAT, c) || c.GetShapeSize() == 0) {
    return false;
  }
  problem.hasBias = bias.isPresent;
  problem.transposeA = attributes.transposeA;
  problem.transposeB = attributes.transposeB;
  problem.elementBytes = ge::GetSizeByDataType(a.type);
  const int64_t n = problem.n = c.GetDim(c.GetDimNum() - 1);
  const int64_t m = problem.m = c.GetShapeSize() / n;
  const int64_t k = problem.k = b.shape.GetDim(attributes.transposeB ? 1 : 0);
  // The cube's tiling is 32-bit, and so is the gap in bytes between the rows of a copy.
  return m <= INT32_MAX && k <= INT32_MAX && n <= UINT32_MAX / 4 &&
         (attributes.transposeA ? TileOffsetsFit(k, m) : TileOffsetsFit(m, k)) &&
         (attributes.transposeB ? TileOffsetsFit(n, k) : TileOffsetsFit(k, n));
}

ge::graphStatus TileMatmul(gert::TilingContext* context) {
  const platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());
  auto* tiling = context->GetTilingData<MatmulActivationTilingData>();
  MatmulAttributes attributes;
  MatmulProblem problem{};
  if (tiling == nullptr || !attributes.Read(context->GetAttrs()) ||
      !ReadProblem(*context, attributes, problem)) {
    return ge::GRAPH_FAILED;
  }
  tiling->activation = static_cast<uint32_t>(attributes.activation);
  tiling->alpha = attributes.alpha;
  if (!PlanMatmul(platform, problem, *tiling)) return ge::GRAPH_FAILED;

  const AscendC::tiling::TCubeTiling& cube = tiling->cube;
  const int64_t vectorCores =
      CeilDiv(problem.m, cube.singleCoreM) * CeilDiv(problem.n, cube.singleCoreN);
  const int64_t lineBytes = FLOAT_SIZE * tiling->lineTiles * cube.baseM * cube.baseN;
  if (!SetWorkspace(*context, platform.GetLibApiWorkSpaceSize() + vectorCores * lineBytes))
    return ge::GRAPH_FAILED;
  // A block is a cube core and two vector cores.
  context->SetBlockDim(static_cast<uint32_t>(CeilDiv(vectorCores, 2)));
  return context->SetTilingKey(GET_TPL_TILING_KEY(problem.typeKey,
                                                  static_cast<uint64_t>(problem.transposeA),
                                                  static_cast<uint64_t>(problem.transposeB)));
}

}  // namespace
}  // namespace wavetile_ops

namespace ops {

class MatmulActivation : public OpDef {
 public:
  explicit MatmulActivation(const char* name) : OpDef(name) {
    using namespace wavetile_ops;
    Describe(Input("a"), FloatTypes()).AutoContiguous();
    Describe(Input("b"), FloatTypes()).AutoContiguous();
    Describe(Input("bias"), Always(ge::DT_FLOAT), OPTIONAL).AutoContiguous();
    Describe(Output("c"), Always(ge::DT_FLOAT));
    Attr("activation").AttrType(OPTIONAL).Int(NO_ACTIVATION);
    Attr("alpha").AttrType(OPTIONAL).Float(0.001F);
    Attr("transpose_a").AttrType(OPTIONAL).Bool(false);
    Attr("transpose_b").AttrType(OPTIONAL).Bool(false);
    SetInferShape(InferProductShape).SetInferDataType(InferProductType);
    AddAtlasA2AndA3(AICore().SetTiling(TileMatmul));
  }
};

OP_ADD(MatmulActivation);

}  // namespace ops
