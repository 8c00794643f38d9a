// Operator definitions. The members in snake case are the simulator's side.
#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <utility>

#include "register/contexts.h"

namespace ops {
inline namespace simulated {

enum Option : uint8_t { OPTIONAL, REQUIRED };

struct OpParamDef {
  OpParamDef& ParamType(Option choice) {
    option = choice;
    return *this;
  }
  OpParamDef& DataType(std::vector<ge::DataType> list) {
    types = std::move(list);
    return *this;
  }
  OpParamDef& Format(std::vector<ge::Format> list) {
    formats = std::move(list);
    return *this;
  }
  OpParamDef& UnknownShapeFormat(const std::vector<ge::Format>& /*list*/) { return *this; }
  OpParamDef& AutoContiguous() {
    auto_contiguous = true;
    return *this;
  }

  std::string name;
  std::vector<ge::DataType> types{};  ///< The lists of all parameters pair up by position.
  std::vector<ge::Format> formats{};
  Option option = REQUIRED;
  bool auto_contiguous = false;
};

struct OpAttrDef {
  OpAttrDef& AttrType(Option /*option*/) { return *this; }
  OpAttrDef& Int(int64_t value) { return with_default(value); }
  OpAttrDef& Float(float value) { return with_default(value); }
  OpAttrDef& Bool(bool value) { return with_default(value); }

  OpAttrDef& with_default(gert::Attribute value) {
    default_value = value;
    return *this;
  }

  std::string name;
  gert::Attribute default_value{};
};

struct OpAICoreDef {
  OpAICoreDef& SetTiling(ge::graphStatus (*function)(gert::TilingContext*)) {
    tiling = function;
    return *this;
  }
  OpAICoreDef& AddConfig(const char* family) {
    families.emplace_back(family);
    return *this;
  }

  ge::graphStatus (*tiling)(gert::TilingContext*) = nullptr;
  std::vector<std::string> families;
};

struct OpDef {
  explicit OpDef(const char* name) : type_name(name) {}

  OpParamDef& Input(const char* name) { return inputs.emplace_back(OpParamDef{name}); }
  OpParamDef& Output(const char* name) { return outputs.emplace_back(OpParamDef{name}); }
  OpAttrDef& Attr(const char* name) { return attributes.emplace_back(OpAttrDef{name}); }
  OpAICoreDef& AICore() { return ai_core; }
  OpDef& SetInferShape(ge::graphStatus (*function)(gert::InferShapeContext*)) {
    infer_shape = function;
    return *this;
  }
  OpDef& SetInferDataType(ge::graphStatus (*function)(gert::InferDataTypeContext*)) {
    infer_data_type = function;
    return *this;
  }

  std::string type_name;
  std::deque<OpParamDef> inputs;
  std::deque<OpParamDef> outputs;
  std::deque<OpAttrDef> attributes;
  OpAICoreDef ai_core;
  ge::graphStatus (*infer_shape)(gert::InferShapeContext*) = nullptr;
  ge::graphStatus (*infer_data_type)(gert::InferDataTypeContext*) = nullptr;
};

}  // namespace simulated
}  // namespace ops

namespace wavetile::sim {

bool add_operator(const ops::OpDef& definition);
/// Throws std::out_of_range for a name that OP_ADD has not seen.
const ops::OpDef& find_operator(std::string_view name);

}  // namespace wavetile::sim

#define OP_ADD(Op) \
  [[maybe_unused]] static const bool added_##Op = ::wavetile::sim::add_operator(Op(#Op))
