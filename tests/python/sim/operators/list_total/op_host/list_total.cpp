// total = bias + the sum of weights[i] * x[i], over a list of vectors. It is in the older style:
// one host file, generated tiling structs, plain keys and DTYPE_ macros.
#include "register/op_def_registry.h"
#include "register/tilingdata_base.h"

namespace optiling {

constexpr int MOST_TERMS = 4;
using Length = uint32_t;

BEGIN_TILING_DATA_DEF(Weights)
TILING_DATA_FIELD_DEF_ARR(float, MOST_TERMS, values)
END_TILING_DATA_DEF

BEGIN_TILING_DATA_DEF(ListTotalTiling)
TILING_DATA_FIELD_DEF(uint8_t, negates)
TILING_DATA_FIELD_DEF(Length, length)
TILING_DATA_FIELD_DEF_STRUCT(Weights, weights)
END_TILING_DATA_DEF

REGISTER_TILING_DATA_CLASS(ListTotal, ListTotalTiling)

static ge::graphStatus Tile(gert::TilingContext* context) {
  const auto terms = static_cast<uint32_t>(context->GetIrInputInstanceInfo(0)->GetInstanceNum());
  const auto* weights = context->GetAttrs()->GetListFloat(0);
  float values[MOST_TERMS] = {1, 1, 1, 1};
  std::copy_n(weights->GetData(), weights->GetSize(), values);
  ListTotalTiling tiling;
  tiling.set_negates(std::string(context->GetAttrs()->GetAttrPointer<char>(1)) == "minus");
  tiling.set_length(context->GetInputShape(0)->GetStorageShape().GetDim(0) /
                    *context->GetAttrs()->GetInt(2));
  tiling.weights.set_values(values);
  tiling.SaveToBuffer(context->GetRawTilingData()->GetData(),
                      context->GetRawTilingData()->GetCapacity());
  context->GetRawTilingData()->SetDataSize(tiling.GetDataSize());
  context->SetTilingKey(context->GetOptionalInputShape(1) != nullptr ? 2 : 1);
  return context->SetBlockDim(terms);
}

}  // namespace optiling

namespace ops {

class ListTotal : public OpDef {
 public:
  explicit ListTotal(const char* name) : OpDef(name) {
    Input("x").ParamType(DYNAMIC).DataType({ge::DT_FLOAT, ge::DT_FLOAT16});
    Input("bias").ParamType(OPTIONAL).DataType({ge::DT_FLOAT, ge::DT_FLOAT16});
    Output("total").ParamType(REQUIRED).DataType({ge::DT_FLOAT, ge::DT_FLOAT16}).InitValue(0);
    Attr("weights").AttrType(OPTIONAL).ListFloat({});
    Attr("sign").AttrType(OPTIONAL).String("plus");
    Attr("divisor").AttrType(OPTIONAL).Int(1);
    SetInferShape([](gert::InferShapeContext* context) {
      *context->GetOutputShape(0) = *context->GetDynamicInputShape(0, 0);
      return ge::GRAPH_SUCCESS;
    });
    AICore().SetTiling(optiling::Tile).AddConfig("ascend910b");
  }
};

OP_ADD(ListTotal);

}  // namespace ops
