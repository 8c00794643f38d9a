#include "../op_kernel/inplace_sigmoid_tiling.h"
#include "elementwise.h"

// Last, since the vendor's header for tiling keys does not declare the types' codes.
#include "../op_kernel/inplace_sigmoid_tiling_key.h"

namespace wavetile_ops {
namespace {

Types SigmoidTypes() {
  return {ge::DT_FLOAT, ge::DT_FLOAT16, ge::DT_BF16, ge::DT_INT16, ge::DT_INT8, ge::DT_UINT8};
}

ge::graphStatus TileSigmoid(gert::TilingContext* context) {
  ElementwiseSplit split{};
  auto* tiling = context->GetTilingData<InplaceSigmoidTilingData>();
  if (tiling == nullptr || !SplitElementwise(*context, 1, SigmoidTypes(), split))
    return ge::GRAPH_FAILED;
  tiling->coreDataNum = split.perCore;
  tiling->tailDataNum = split.total - (split.cores - 1) * split.perCore;
  tiling->tileDataNum = split.perTile;
  return context->SetTilingKey(GET_TPL_TILING_KEY(TypeKey(*context)));
}

}  // namespace
}  // namespace wavetile_ops

namespace ops {

/// It replaces the built-in operator, so it has no attribute, and truncates integers.
class InplaceSigmoid : public OpDef {
 public:
  explicit InplaceSigmoid(const char* name) : OpDef(name) {
    using namespace wavetile_ops;
    // Giving the input and the output one name makes the operator in-place.
    Describe(Input("self"), SigmoidTypes()).AutoContiguous();
    Describe(Output("self"), SigmoidTypes());
    SetInferShape(InferCommonShape<1>).SetInferDataType(InferSameType);
    AddAtlasA2AndA3(AICore().SetTiling(TileSigmoid));
  }
};

/// The same, but its kernel rounds integers to nearest.
class InplaceSigmoidNearest : public InplaceSigmoid {
 public:
  using InplaceSigmoid::InplaceSigmoid;
};

OP_ADD(InplaceSigmoid);
OP_ADD(InplaceSigmoidNearest);

}  // namespace ops
