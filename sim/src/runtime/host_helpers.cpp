#include "op_common/host_helpers.h"

#include "machine/text.h"

namespace Ops::Base {
inline namespace simulated {

std::string ToString(const gert::Shape& shape) {
  std::string sizes;
  for (size_t axis = 0; axis < shape.GetDimNum(); ++axis)
    sizes += wavetile::sim::text(axis > 0 ? ", " : "", shape[axis]);
  return '[' + sizes + ']';
}

const gert::Shape& EnsureNotScalar(const gert::Shape& shape) {
  static const gert::Shape one{1};
  return shape.IsScalar() ? one : shape;
}

void SetUnknownShape(int64_t rank, gert::Shape& shape) {
  shape.SetScalar();
  for (int64_t axis = 0; axis < rank; ++axis) shape.AppendDim(ge::UNKNOWN_DIM);
}

bool IsUnknownShape(const gert::Shape& shape) {
  return std::count(&shape[0], &shape[0] + shape.GetDimNum(), ge::UNKNOWN_DIM) > 0;
}

bool BroadcastShape(const std::vector<const gert::Shape*>& shapes, gert::Shape* result) {
  if (std::count(shapes.begin(), shapes.end(), nullptr) > 0) return false;
  gert::Shape all;
  for (const gert::Shape* shape : shapes) {
    while (all.GetDimNum() < shape->GetDimNum()) all.AppendDim(1);
  }
  for (const gert::Shape* shape : shapes) {
    for (size_t axis = 0; axis < shape->GetDimNum(); ++axis) {
      int64_t& size = all[all.GetDimNum() - shape->GetDimNum() + axis];
      if (size == 1) size = (*shape)[axis];
      if ((*shape)[axis] != 1 && (*shape)[axis] != size) return false;
    }
  }
  *result = all;
  return true;
}

ge::graphStatus InferShape4Broadcast(gert::InferShapeContext* context, size_t inputs) {
  std::vector<const gert::Shape*> shapes;
  while (shapes.size() < inputs) shapes.push_back(context->GetInputShape(shapes.size()));
  return BroadcastShape(shapes, context->GetOutputShape(0)) ? ge::GRAPH_SUCCESS : ge::GRAPH_FAILED;
}

ge::graphStatus InferShape4Elewise(gert::InferShapeContext* context) {
  for (size_t i = 0; i < context->outputs.size(); ++i)
    *context->GetOutputShape(i) = *context->GetInputShape(0);
  return ge::GRAPH_SUCCESS;
}

bool GetConstIntToShape(const gert::Operands* context, int64_t input, gert::Shape& values) {
  const gert::Tensor* tensor = context->GetInputTensor(static_cast<size_t>(input));
  if (tensor == nullptr || tensor->values == nullptr) return false;
  const bool is_wide = tensor->type == ge::DT_INT64 || tensor->type == ge::DT_UINT64;
  if (!is_wide && tensor->type != ge::DT_INT32 && tensor->type != ge::DT_UINT32) return false;
  values.SetScalar();
  for (int64_t i = 0; i < tensor->GetShapeSize(); ++i)
    values.AppendDim(is_wide ? tensor->GetData<int64_t>()[i] : tensor->GetData<int32_t>()[i]);
  return true;
}

ge::graphStatus reduce_axes(const gert::Shape& shape, const std::vector<int64_t>& axes,
                            bool keeps_them, gert::Shape& result) {
  const auto rank = static_cast<int64_t>(shape.GetDimNum());
  if (!std::ranges::all_of(
          axes, [&](int64_t axis) { return CheckAxisBounds(std::max<int64_t>(rank, 1), axis); }))
    return ge::GRAPH_FAILED;
  gert::Shape left;
  for (int64_t axis = 0; axis < rank; ++axis) {
    const bool is_reduced =
        std::ranges::any_of(axes, [&](int64_t each) { return (each + rank) % rank == axis; });
    if (!is_reduced || keeps_them)
      left.AppendDim(is_reduced ? 1 : shape[static_cast<size_t>(axis)]);
  }
  result = left;
  return ge::GRAPH_SUCCESS;
}

ge::graphStatus InferShape4Reduce(gert::InferShapeContext* context) {
  gert::Shape axes;
  const bool* keeps_them = context->GetAttrs()->GetBool(0);
  if (keeps_them == nullptr || !GetConstIntToShape(context, 1, axes)) return ge::GRAPH_FAILED;
  return reduce_axes(*context->GetInputShape(0), {&axes[0], &axes[0] + axes.GetDimNum()},
                     *keeps_them, *context->GetOutputShape(0));
}

ge::graphStatus TilingBaseClass::DoTiling() {
  using Self = TilingBaseClass;
  ge::graphStatus status = ge::GRAPH_SUCCESS;
  const auto run = [&](std::initializer_list<ge::graphStatus (Self::*)()> steps) {
    return std::ranges::all_of(
        steps, [&](auto step) { return (status = (this->*step)()) == ge::GRAPH_SUCCESS; });
  };
  if (!run({&Self::GetShapeAttrsInfo, &Self::GetPlatformInfo})) return status;
  if (!IsCapable()) return ge::GRAPH_PARAM_INVALID;
  if (!run({&Self::DoOpTiling, &Self::DoLibApiTiling, &Self::GetWorkspaceSize, &Self::PostTiling}))
    return status;
  return context_->SetTilingKey(GetTilingKey());
}

}  // namespace simulated
}  // namespace Ops::Base
