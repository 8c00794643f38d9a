#include "../op_kernel/asin_grad_tiling.h"
#include "elementwise.h"

// Last, since the vendor's header for tiling keys does not declare the types' codes.
#include "../op_kernel/asin_grad_tiling_key.h"

namespace wavetile_ops {
namespace {

ge::graphStatus TileAsinGrad(gert::TilingContext* context) {
  ElementwiseSplit split{};
  auto* tiling = context->GetTilingData<AsinGradTilingData>();
  if (tiling == nullptr || !SplitElementwise(*context, 2, FloatTypes(), split))
    return ge::GRAPH_FAILED;
  tiling->totalNum = split.total;
  tiling->blockFactor = split.perCore;
  tiling->ubFactor = split.perTile;
  return context->SetTilingKey(GET_TPL_TILING_KEY(TypeKey(*context)));
}

}  // namespace
}  // namespace wavetile_ops

namespace ops {

class AsinGrad : public OpDef {
 public:
  explicit AsinGrad(const char* name) : OpDef(name) {
    using namespace wavetile_ops;
    Describe(Input("y"), FloatTypes()).AutoContiguous();
    Describe(Input("dy"), FloatTypes()).AutoContiguous();
    Describe(Output("z"), FloatTypes());
    SetInferShape(InferCommonShape<2>).SetInferDataType(InferSameType);
    AddAtlasA2AndA3(AICore().SetTiling(TileAsinGrad));
  }
};

OP_ADD(AsinGrad);

}  // namespace ops
