// Lists where the first `limit` of x are not zero, and adds 1 to `calls` in place. The host reads
// `limit`, and the kernel sizes `places`.
#include "register/op_def_registry.h"

namespace ops {

class NonzeroPlaces : public OpDef {
 public:
  explicit NonzeroPlaces(const char* name) : OpDef(name) {
    Input("x").DataType({ge::DT_INT32});
    Input("limit").DataType({ge::DT_INT64}).ValueDepend(REQUIRED);
    Input("calls").DataType({ge::DT_INT32});
    Output("places").DataType({ge::DT_INT32}).OutputShapeDependOnCompute().Follow("x");
    Output("calls").DataType({ge::DT_INT32});
    AICore().AddConfig("ascend910b").SetTiling([](gert::TilingContext* context) {
      *context->GetTilingData<int64_t>() = *context->GetInputTensor(1)->GetData<int64_t>();
      return context->SetBlockDim(1);
    });
  }
};

OP_ADD(NonzeroPlaces);

}  // namespace ops
