// What the two Matmul operators share on the host: the shape of a product, and its checks.
#pragma once

#include "operands.h"

namespace wavetile_ops {

struct Transposes {
  /// They are an operator's last two attributes, the first of which has the index `first`.
  bool Read(const gert::RuntimeAttrs* attrs, size_t first) {
    return attrs != nullptr && ReadAttribute(attrs->GetBool(first), a) &&
           ReadAttribute(attrs->GetBool(first + 1), b);
  }

  bool a;
  bool b;
};

struct MatmulProblem {
  Transposes transposes;
  ge::DataType type;
  bool hasBias;
  int64_t elementBytes;
  int64_t resultBytes;
  int64_t m;
  int64_t n;
  int64_t k;
};

/// A is [..., M, K], or [K, M] if transposed; B is [K, N], or [N, K]; the bias is [N] or null.
inline bool FindProductShape(const gert::Shape& a, gert::Shape b, const gert::Shape* bias,
                             const Transposes& transposes, gert::Shape& c) {
  const gert::Shape anyMatrix{ge::UNKNOWN_DIM, ge::UNKNOWN_DIM};
  if (!MergeShape(b, anyMatrix)) return false;
  gert::Shape columns{b.GetDim(transposes.b ? 0 : 1)};
  if (bias != nullptr && !MergeShape(columns, *bias)) return false;

  c = a;
  if (transposes.a) {
    if (!MergeShape(c, anyMatrix)) return false;
    c = gert::Shape{c.GetDim(1), c.GetDim(0)};
  }
  if (HasUnknownRank(c)) return true;
  const size_t rank = c.GetDimNum();
  int64_t depth = b.GetDim(transposes.b ? 1 : 0);
  if (rank < 2 || !MergeSize(depth, c.GetDim(rank - 1))) return false;
  c.SetDim(rank - 1, columns.GetDim(0));
  return true;
}

inline ge::graphStatus InferProductShape(gert::InferShapeContext& context,
                                         const Transposes& transposes) {
  const gert::Shape* a = context.GetInputShape(0);
  const gert::Shape* b = context.GetInputShape(1);
  gert::Shape* c = context.GetOutputShape(0);
  const bool fits = a != nullptr && b != nullptr && c != nullptr &&
                    FindProductShape(*a, *b, context.GetOptionalInputShape(2), transposes, *c);
  return fits ? ge::GRAPH_SUCCESS : ge::GRAPH_FAILED;
}

/// The Matmul API finds the rows of a tile, of which there can be 256, by 32-bit offsets.
inline bool TileOffsetsFit(int64_t rows, int64_t columns) {
  return std::min<int64_t>(rows, 256) * columns <= INT32_MAX;
}

/// C may be float, or of the operands' type.
inline bool ReadProblem(const gert::TilingContext& context, const Transposes& transposes,
                        MatmulProblem& problem) {
  const Operand a = InputOf(context, 0);
  const Operand b = InputOf(context, 1);
  const Operand bias = OptionalInputOf(context, 2);
  const Operand out = OutputOf(context, 0);
  gert::Shape c;
  if (!a.HasOneOf(FloatTypes()) || !a.IsValid(a.type) || !b.IsValid(a.type) ||
      (bias.isPresent && !bias.IsValid(ge::DT_FLOAT)) ||
      !FindProductShape(a.shape, b.shape, bias.isPresent ? &bias.shape : nullptr, transposes, c) ||
      !(out.Is(ge::DT_FLOAT, c) || out.Is(a.type, c)) || c.GetShapeSize() == 0) {
    return false;
  }
  problem.transposes = transposes;
  problem.type = a.type;
  problem.hasBias = bias.isPresent;
  problem.elementBytes = ge::GetSizeByDataType(a.type);
  problem.resultBytes = ge::GetSizeByDataType(out.type);
  const int64_t n = problem.n = c.GetDim(c.GetDimNum() - 1);
  const int64_t m = problem.m = c.GetShapeSize() / n;
  const int64_t k = problem.k = b.shape.GetDim(transposes.b ? 1 : 0);
  // The cube's tiling is 32-bit, and so is the gap in bytes between the rows of a copy.
  return m <= INT32_MAX && k <= INT32_MAX && n <= UINT32_MAX / 4 &&
         (transposes.a ? TileOffsetsFit(k, m) : TileOffsetsFit(m, k)) &&
         (transposes.b ? TileOffsetsFit(n, k) : TileOffsetsFit(k, n));
}

}  // namespace wavetile_ops
