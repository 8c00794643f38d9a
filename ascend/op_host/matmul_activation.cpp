#include <cmath>

#include "../op_kernel/matmul_activation_tiling.h"
#include "../op_kernel/matmul_activation_tiling_key.h"
#include "operands.h"
#include "tiling/tiling_api.h"

namespace wavetile_ops {
namespace {

// The error bound, 2^-17 for K up to 4096, allows a sum to be rounded this many times.
constexpr int64_t MAX_ROUNDINGS = 128;
constexpr int64_t MAX_BOUNDED_DEPTH = 4096;
// The cube takes K this many bytes at a time, and M and N 16 at a time.
constexpr int64_t FRACTAL_BYTES = 32;
constexpr int64_t FRACTAL_SIDE = 16;
// A vector core is not started for fewer multiply-adds than take the cube about 64 cycles.
constexpr int64_t MIN_PRODUCTS_PER_CORE = 1 << 18;
// Select keeps its state in the last 8 KiB of UB.
constexpr int64_t SELECT_BYTES = 8192;
// 16 KiB, from which a copy runs at its full rate.
constexpr int64_t MAX_STRIP_LENGTH = 4096;
constexpr int64_t REPEAT_LENGTH = 64;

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

struct MatmulProblem {
  bool Read(const gert::TilingContext& context) {
    const Operand a = InputOf(context, 0);
    const Operand b = InputOf(context, 1);
    const Operand bias = OptionalInputOf(context, 2);
    gert::Shape c;
    hasBias = bias.isPresent;
    if (!attributes.Read(context.GetAttrs()) || !a.FindType(FloatTypes(), typeKey) ||
        !a.IsValid(a.type) || !b.IsValid(a.type) || (hasBias && !bias.IsValid(ge::DT_FLOAT)) ||
        !FindProductShape(a.shape, b.shape, hasBias ? &bias.shape : nullptr, attributes, c) ||
        !OutputOf(context, 0).Is(ge::DT_FLOAT, c) || c.GetShapeSize() == 0) {
      return false;
    }
    elementBytes = ge::GetSizeByDataType(a.type);
    n = c.GetDim(c.GetDimNum() - 1);
    m = c.GetShapeSize() / n;
    k = b.shape.GetDim(attributes.transposeB ? 1 : 0);
    // The cube's tiling is 32-bit, and so is the gap in bytes between the rows of a copy.
    return m <= INT32_MAX && k <= INT32_MAX && n <= UINT32_MAX / 4 &&
           (attributes.transposeA ? TileOffsetsFit(k, m) : TileOffsetsFit(m, k)) &&
           (attributes.transposeB ? TileOffsetsFit(n, k) : TileOffsetsFit(k, n));
  }

  MatmulAttributes attributes;
  uint32_t typeKey = 0;
  bool hasBias = false;
  int64_t elementBytes = 0;
  int64_t m = 0;
  int64_t n = 0;
  int64_t k = 0;
};

/// The cube rounds its float sum after each fractal, which over a long K would break the bound.
/// So K is cut into the fewest slices that keep it, and the vector core adds those up.
int64_t ChooseSliceDepth(const MatmulProblem& problem) {
  const int64_t fractals =
      CeilDiv(std::min(problem.k, MAX_BOUNDED_DEPTH) * problem.elementBytes, FRACTAL_BYTES);
  int64_t slices = 1;
  while (CeilDiv(fractals, slices) + slices - 1 > MAX_ROUNDINGS) ++slices;
  const int64_t fractalDepth = FRACTAL_BYTES / problem.elementBytes;
  return std::min(problem.k, CeilDiv(CeilDiv(problem.k, fractalDepth), slices) * fractalDepth);
}

/// The tiler picks the base sizes: a fixed 128 x 128 makes it fail once a core's share is smaller.
bool TileCube(const platform_ascendc::PlatformAscendC& platform, const MatmulProblem& problem,
              AscendC::tiling::TCubeTiling& cube) {
  using matmul_tiling::CubeFormat;
  using matmul_tiling::DataType;
  using matmul_tiling::TPosition;
  const DataType types[] = {DataType::DT_FLOAT16, DataType::DT_FLOAT, DataType::DT_BF16};
  const auto m = static_cast<int32_t>(problem.m);
  const auto n = static_cast<int32_t>(problem.n);
  const auto k = static_cast<int32_t>(std::max<int64_t>(problem.k, 1));
  const int64_t fractals = CeilDiv(m, FRACTAL_SIDE) * CeilDiv(n, FRACTAL_SIDE);
  const int64_t fractalsPerCore = CeilDiv(MIN_PRODUCTS_PER_CORE / (FRACTAL_SIDE * FRACTAL_SIDE), k);

  matmul_tiling::MultiCoreMatmulTiling tiler(platform);
  tiler.SetDim(static_cast<int32_t>(
      std::min<int64_t>(platform.GetCoreNumAiv(), CeilDiv(fractals, fractalsPerCore))));
  tiler.SetAType(TPosition::GM, CubeFormat::ND, types[problem.typeKey],
                 problem.attributes.transposeA);
  tiler.SetBType(TPosition::GM, CubeFormat::ND, types[problem.typeKey],
                 problem.attributes.transposeB);
  tiler.SetCType(TPosition::VECIN, CubeFormat::ND, DataType::DT_FLOAT);
  tiler.SetBiasType(TPosition::GM, CubeFormat::ND, DataType::DT_FLOAT);
  tiler.EnableBias(problem.hasBias);
  tiler.SetOrgShape(m, n, k);
  tiler.SetShape(m, n, k);
  tiler.SetTraverse(matmul_tiling::MatrixTraverse::FIRSTM);
  tiler.SetBufferSpace(-1, -1, -1);
  return tiler.GetTiling(cube) != -1;
}

/// What UB has room for beside a tile and a row of Gather's offsets, in whole repeats.
int64_t ChooseStripLength(int64_t ubBytes, const MatmulActivationTilingData& tiling) {
  constexpr int64_t floatBytes = sizeof(float);
  int64_t room = ubBytes - floatBytes * (tiling.cube.baseM + 1) * tiling.cube.baseN;
  int64_t strips = tiling.sliceDepth < tiling.depth ? 3 : 2;
  if (tiling.activation == SINH) {
    room -= SELECT_BYTES + MAX_STRIP_LENGTH / 8;
    strips += SINH_SCRATCH_STRIPS;
  }
  return std::min(MAX_STRIP_LENGTH, room / floatBytes / strips / REPEAT_LENGTH * REPEAT_LENGTH);
}

ge::graphStatus TileMatmul(gert::TilingContext* context) {
  const platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());
  auto* tiling = context->GetTilingData<MatmulActivationTilingData>();
  MatmulProblem problem;
  if (tiling == nullptr || !problem.Read(*context) || !TileCube(platform, problem, tiling->cube))
    return ge::GRAPH_FAILED;
  tiling->depth = static_cast<int32_t>(problem.k);
  tiling->sliceDepth = static_cast<int32_t>(ChooseSliceDepth(problem));
  tiling->activation = static_cast<uint32_t>(problem.attributes.activation);
  tiling->alpha = problem.attributes.alpha;
  const int64_t stripLength = ChooseStripLength(UbBytes(platform), *tiling);
  if (stripLength < tiling->cube.baseN ||
      !SetWorkspace(*context, platform.GetLibApiWorkSpaceSize()))
    return ge::GRAPH_FAILED;
  tiling->stripLength = static_cast<uint32_t>(stripLength);

  // A block is a cube core and two vector cores.
  const int64_t vectorCores =
      CeilDiv(problem.m, tiling->cube.singleCoreM) * CeilDiv(problem.n, tiling->cube.singleCoreN);
  context->SetBlockDim(static_cast<uint32_t>(CeilDiv(vectorCores, 2)));
  return context->SetTilingKey(
      GET_TPL_TILING_KEY(problem.typeKey, static_cast<uint64_t>(problem.attributes.transposeA),
                         static_cast<uint64_t>(problem.attributes.transposeB)));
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
