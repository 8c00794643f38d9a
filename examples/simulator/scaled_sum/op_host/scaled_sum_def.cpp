// z = x + alpha * y
#include "register/op_def_registry.h"

namespace ops {

class ScaledSum : public OpDef {
 public:
  explicit ScaledSum(const char* name) : OpDef(name) {
    for (OpParamDef* tensor : {&Input("x"), &Input("y"), &Output("z")}) {
      tensor->ParamType(REQUIRED)
          .DataType({ge::DT_FLOAT, ge::DT_FLOAT16})
          .Format({ge::FORMAT_ND, ge::FORMAT_ND});
    }
    Attr("alpha").AttrType(OPTIONAL).Float(1);
    AICore().AddConfig("ascend910b").AddConfig("ascend910_93");
  }
};

OP_ADD(ScaledSum);

}  // namespace ops
