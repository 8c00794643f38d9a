#include "log/log.h"
#include "register/op_impl_registry.h"

namespace ops {

static ge::graphStatus InferShape(gert::InferShapeContext* context) {
  const gert::Shape& shape = *context->GetInputShape(0);
  OP_CHECK_IF(shape != *context->GetInputShape(1), OP_LOGE(context, "x and y must have one shape"),
              return ge::GRAPH_FAILED);
  *context->GetOutputShape(0) = shape;
  return ge::GRAPH_SUCCESS;
}

IMPL_OP_INFERSHAPE(ScaledSum).InferShape(InferShape);

}  // namespace ops
