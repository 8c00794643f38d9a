// An operator's host functions, where they are registered apart from its definition.
#pragma once

// An operator's kernel may include this and not use it. There the formats' names are macros.
#ifndef TILING_KEY_VAR
#include <set>

#include "register/contexts.h"

namespace wavetile::sim {

struct HostFunctions {
  ge::graphStatus (*infer_shape)(gert::InferShapeContext*) = nullptr;
  ge::graphStatus (*infer_data_type)(gert::InferDataTypeContext*) = nullptr;
  ge::graphStatus (*tiling)(gert::TilingContext*) = nullptr;
  std::function<ge::graphStatus(gert::TilingParseContext*)> parse;
  std::set<int32_t> inputs_with_values;
};

/// Empty, until something is registered under that name.
HostFunctions& host_functions(const std::string& name);

}  // namespace wavetile::sim

namespace gert {
inline namespace simulated {

enum class TilingPlacement : uint8_t { TILING_ON_HOST, TILING_ON_AICPU };

class OpImplRegisterV2 {
 public:
  explicit OpImplRegisterV2(const char* name) : functions_(&wavetile::sim::host_functions(name)) {}

  OpImplRegisterV2& InferShape(ge::graphStatus (*function)(InferShapeContext*)) {
    return set(functions_->infer_shape, function);
  }
  OpImplRegisterV2& InferDataType(ge::graphStatus (*function)(InferDataTypeContext*)) {
    return set(functions_->infer_data_type, function);
  }
  OpImplRegisterV2& InferOutDataTypeSameWithFirstInput() {
    return InferDataType([](InferDataTypeContext* context) {
      for (size_t i = 0; i < context->GetComputeNodeOutputNum(); ++i)
        context->SetOutputDataType(i, context->GetInputDataType(0));
      return ge::GRAPH_SUCCESS;
    });
  }
  OpImplRegisterV2& InferShapeRange(ge::graphStatus (* /*function*/)(InferShapeRangeContext*)) {
    return *this;
  }
  OpImplRegisterV2& Tiling(ge::graphStatus (*function)(TilingContext*), size_t /*maxBytes*/ = 0) {
    return set(functions_->tiling, function);
  }
  template <class CompileInfo>
  OpImplRegisterV2& TilingParse(ge::graphStatus (*function)(TilingParseContext*)) {
    return set(functions_->parse, [function](TilingParseContext* context) {
      context->compile_info = std::make_shared<CompileInfo>();
      return function != nullptr ? function(context) : ge::GRAPH_SUCCESS;
    });
  }
  OpImplRegisterV2& InputsDataDependency(std::initializer_list<int32_t> inputs) {
    functions_->inputs_with_values.insert(inputs);
    return *this;
  }
  OpImplRegisterV2& TilingInputsDataDependency(
      std::initializer_list<int32_t> inputs,
      std::initializer_list<TilingPlacement> /*where*/ = {}) {
    return InputsDataDependency(inputs);
  }
  /// That key finds a compiled kernel. Here each is compiled when it is called.
  OpImplRegisterV2& GenSimplifiedKey(ge::graphStatus (* /*function*/)(TilingContext*, char*)) {
    return *this;
  }
  template <class... Value>
  OpImplRegisterV2& PrivateAttr(const char* /*name*/, const Value&... /*value*/) {
    return *this;
  }
  OpImplRegisterV2& OutputShapeDependOnCompute(std::initializer_list<int32_t> /*outputs*/) {
    return *this;
  }

 private:
  template <class Member, class Function>
  OpImplRegisterV2& set(Member& member, const Function& function) {
    member = function;
    return *this;
  }

  wavetile::sim::HostFunctions* functions_;
};

}  // namespace simulated
}  // namespace gert

#define WAVETILE_SIM_JOIN(first, second) first##second
#define WAVETILE_SIM_REGISTER(name, line)                                               \
  [[maybe_unused]] static const auto WAVETILE_SIM_JOIN(simulated_registration_, line) = \
      ::gert::OpImplRegisterV2(name)
#define IMPL_OP(Op) WAVETILE_SIM_REGISTER(#Op, __COUNTER__)
#define IMPL_OP_INFERSHAPE IMPL_OP
#define IMPL_OP_OPTILING IMPL_OP
// This registers the same tiling again, for the AI CPU.
#define DEVICE_IMPL_OP_OPTILING(Op) WAVETILE_SIM_REGISTER("the AI CPU's " #Op, __COUNTER__)
#endif
