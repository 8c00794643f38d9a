// Calls an operator's host functions, as CANN would.
#pragma once

#include <algorithm>
#include <array>
#include <ostream>

#include "aclnn_asin_grad.h"
#include "aclnn_inplace_sigmoid.h"
#include "aclnn_matmul_activation.h"
#include "aclnn_matmul_bias.h"
#include "aclnn_optimized_transducer.h"
#include "register/op_def_registry.h"

namespace gert {
inline namespace simulated {

inline std::ostream& operator<<(std::ostream& stream, const Shape& shape) {
  for (size_t axis = 0; axis < shape.GetDimNum(); ++axis) stream << shape.GetDim(axis) << ' ';
  return stream;
}

}  // namespace simulated
}  // namespace gert

namespace wavetile::test {

/// Makes the linker take each OP_ADD from the static library.
[[gnu::used]] inline const std::array entry_points{aclnnAsinGrad, aclnnInplaceSigmoid,
                                                   aclnnMatmulActivation, aclnnMatmulBias,
                                                   aclnnOptimizedTransducer};

using gert::Shape;
using gert::TensorInfo;

inline TensorInfo floats(const Shape& shape) { return {shape, ge::DT_FLOAT}; }
inline TensorInfo halves(const Shape& shape) { return {shape, ge::DT_FLOAT16}; }
inline TensorInfo integers(const Shape& shape) { return {shape, ge::DT_INT32}; }

struct Operator {
  /// Every output is present but unknown, and the attributes have their defaults.
  Operator(std::string_view name, const gert::Operands::Tensors& inputs)
      : definition(sim::find_operator(name)),
        operands{inputs, {definition.outputs.size(), TensorInfo{}}} {
    for (const ops::OpAttrDef& attribute : definition.attributes)
      operands.attributes.values.push_back(attribute.default_value);
  }

  Operator& with(std::string_view name, gert::Attribute value) {
    const auto place = std::ranges::find(definition.attributes, name, &ops::OpAttrDef::name);
    operands.attributes.values.at(place - definition.attributes.begin()) = std::move(value);
    return *this;
  }

  /// Fills in the outputs.
  bool infer() {
    gert::InferShapeContext shapes{operands};
    if (definition.infer_shape(&shapes) != ge::GRAPH_SUCCESS) return false;
    gert::InferDataTypeContext types{static_cast<const gert::Operands&>(shapes)};
    if (definition.infer_data_type(&types) != ge::GRAPH_SUCCESS) return false;
    operands.outputs = types.outputs;
    return true;
  }

  std::optional<gert::TilingContext> tile(
      const sim::Soc& soc = sim::find_soc("Ascend910B1")) const {
    gert::TilingContext context(operands);
    context.soc = soc;
    if (definition.ai_core.tiling(&context) == ge::GRAPH_FAILED) return std::nullopt;
    return context;
  }

  gert::TilingContext infer_and_tile(const sim::Soc& soc = sim::find_soc("Ascend910B1")) {
    if (!infer()) throw std::invalid_argument("inference failed");
    return tile(soc).value();
  }

  const ops::OpDef& definition;
  gert::Operands operands;
};

}  // namespace wavetile::test
