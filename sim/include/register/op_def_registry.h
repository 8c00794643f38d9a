// Operator definitions. The members in snake case are the simulator's side.
#pragma once

#include <deque>
#include <map>
#include <string_view>
#include <utility>

#include "graph/operator.h"
#include "register/op_impl_registry.h"

// A setting that matters only to a graph or to the vendor's build.
#define WAVETILE_SIM_IGNORED(Class, Name)                                             \
  template <class... Arguments>                                                       \
  Class& Name(const Arguments&... /*all*/) { /* NOLINT(bugprone-macro-parentheses) */ \
    return *this;                                                                     \
  }

namespace ops {
inline namespace simulated {

enum Option : uint8_t { OPTIONAL, REQUIRED, DYNAMIC, IGNORE, VIRTUAL };
enum class DependScope : uint8_t { ALL, TILING };
enum class FollowType : uint8_t { ALL, DTYPE, FORMAT, SHAPE };
enum class ScalarType : uint8_t {
  UINT64,
  INT64,
  UINT32,
  INT32,
  UINT16,
  INT16,
  UINT8,
  INT8,
  FLOAT32,
  FLOAT16
};

struct ScalarVar {
  template <class Number>
  ScalarVar(ScalarType /*type*/, Number value) : is_zero(value == 0) {}
  bool is_zero;
};

struct OpParamDef {
  OpParamDef& ParamType(Option choice) { return set(option, choice); }
  OpParamDef& DataType(std::vector<ge::DataType> list) { return set(types, std::move(list)); }
  OpParamDef& DataTypeList(std::vector<ge::DataType> list) {
    return set(takes_any_type, true).DataType(std::move(list));
  }
  OpParamDef& Format(std::vector<ge::Format> list) { return set(formats, std::move(list)); }
  OpParamDef& FormatList(std::vector<ge::Format> list) { return Format(std::move(list)); }
  OpParamDef& UnknownShapeFormat(const std::vector<ge::Format>& /*list*/) { return *this; }
  OpParamDef& DataTypeForBinQuery(const std::vector<ge::DataType>& /*list*/) { return *this; }
  OpParamDef& FormatForBinQuery(const std::vector<ge::Format>& /*list*/) { return *this; }
  OpParamDef& AutoContiguous() { return set(auto_contiguous, true); }
  OpParamDef& ValueDepend(Option choice, DependScope /*scope*/ = {}) {
    return set(has_values, choice != IGNORE);
  }
  OpParamDef& InitValue(uint64_t value) { return set(starts_as_zero, value == 0); }
  OpParamDef& InitValue(const ScalarVar& value) { return set(starts_as_zero, value.is_zero); }
  OpParamDef& InitValue(const std::vector<ScalarVar>& values) {
    return set(starts_as_zero, std::ranges::all_of(values, &ScalarVar::is_zero));
  }
  OpParamDef& OutputShapeDependOnCompute() { return set(is_sized_by_kernel, true); }
  OpParamDef& Follow(const char* input, FollowType what = FollowType::ALL) {
    if (what == FollowType::ALL || what == FollowType::SHAPE) shaped_like = input;
    return what == FollowType::ALL || what == FollowType::DTYPE
               ? set<std::string>(typed_like, input)
               : *this;
  }
  WAVETILE_SIM_IGNORED(OpParamDef, IgnoreContiguous)
  WAVETILE_SIM_IGNORED(OpParamDef, Scalar)
  WAVETILE_SIM_IGNORED(OpParamDef, ScalarList)
  WAVETILE_SIM_IGNORED(OpParamDef, To)
  WAVETILE_SIM_IGNORED(OpParamDef, Version)
  WAVETILE_SIM_IGNORED(OpParamDef, Comment)

  template <class T>
  OpParamDef& set(T& member, T value) {
    member = std::move(value);
    return *this;
  }

  std::string name;
  /// The lists of all parameters pair up by position, except for those that take any type.
  std::vector<ge::DataType> types{};
  std::vector<ge::Format> formats{};
  Option option = REQUIRED;
  bool auto_contiguous = false;
  bool takes_any_type = false;
  bool has_values = false;
  bool starts_as_zero = false;
  bool is_sized_by_kernel = false;
  std::string typed_like{};
  std::string shaped_like{};
};

struct OpAttrDef {
  OpAttrDef& AttrType(Option choice) {
    option = choice;
    return *this;
  }
  OpAttrDef& Int(int64_t value = 0) { return with_default(value); }
  OpAttrDef& Float(float value = 0) { return with_default(value); }
  OpAttrDef& Bool(bool value = false) { return with_default(value); }
  OpAttrDef& String(const char* value = "") { return with_default(std::string(value)); }
  OpAttrDef& ListInt(const std::vector<int64_t>& values = {}) {
    return with_default(gert::TypedContinuousVector<int64_t>(values));
  }
  OpAttrDef& ListFloat(const std::vector<float>& values = {}) {
    return with_default(gert::TypedContinuousVector<float>(values));
  }
  OpAttrDef& ListBool(const std::vector<bool>& values = {}) {
    return with_default(gert::TypedContinuousVector<bool>(values));
  }
  WAVETILE_SIM_IGNORED(OpAttrDef, Version)
  WAVETILE_SIM_IGNORED(OpAttrDef, Comment)

  OpAttrDef& with_default(gert::Attribute value) {
    default_value = std::move(value);
    return *this;
  }

  std::string name;
  gert::Attribute default_value{};
  Option option = REQUIRED;
};

struct OpParameters {
  OpParamDef& Input(const char* name) { return named(inputs, name); }
  OpParamDef& Output(const char* name) { return named(outputs, name); }

  template <class Definition>
  static Definition& named(std::deque<Definition>& all, const std::string& name) {
    const auto found = std::ranges::find(all, name, &Definition::name);
    return found != all.end() ? *found : all.emplace_back(Definition{name});
  }

  std::deque<OpParamDef> inputs;
  std::deque<OpParamDef> outputs;
};

/// What differs for one family of chips.
struct OpAICoreConfig : OpParameters {
  OpAICoreConfig() = default;
  explicit OpAICoreConfig(const char* /*family*/) {}

  OpAICoreConfig& ExtendCfgInfo(const char* key, const char* value) {
    settings[key] = value;
    return *this;
  }
  WAVETILE_SIM_IGNORED(OpAICoreConfig, DynamicCompileStaticFlag)
  WAVETILE_SIM_IGNORED(OpAICoreConfig, DynamicFormatFlag)
  WAVETILE_SIM_IGNORED(OpAICoreConfig, DynamicRankSupportFlag)
  WAVETILE_SIM_IGNORED(OpAICoreConfig, DynamicShapeSupportFlag)
  WAVETILE_SIM_IGNORED(OpAICoreConfig, NeedCheckSupportFlag)
  WAVETILE_SIM_IGNORED(OpAICoreConfig, PrecisionReduceFlag)

  std::map<std::string, std::string> settings;
};

struct OpAICoreDef {
  OpAICoreDef& SetTiling(ge::graphStatus (*function)(gert::TilingContext*)) {
    tiling = function;
    return *this;
  }
  OpAICoreDef& AddConfig(const char* family, const OpAICoreConfig& config = {}) {
    families.emplace_back(family);
    configs[family] = config;
    return *this;
  }
  static std::nullptr_t GetCheckSupport() { return nullptr; }
  WAVETILE_SIM_IGNORED(OpAICoreDef, SetCheckSupport)
  WAVETILE_SIM_IGNORED(OpAICoreDef, SetOpSelectFormat)
  WAVETILE_SIM_IGNORED(OpAICoreDef, LaunchWithZeroEleOutputTensors)

  ge::graphStatus (*tiling)(gert::TilingContext*) = nullptr;
  std::vector<std::string> families;
  std::map<std::string, OpAICoreConfig> configs;
};

struct OpDef : OpParameters {
  explicit OpDef(const char* name) : type_name(name) {}

  OpAttrDef& Attr(const char* name) { return named(attributes, name); }
  OpAICoreDef& AICore() { return ai_core; }
  OpDef& SetInferShape(ge::graphStatus (*function)(gert::InferShapeContext*)) {
    infer_shape = function;
    return *this;
  }
  OpDef& SetInferDataType(ge::graphStatus (*function)(gert::InferDataTypeContext*)) {
    infer_data_type = function;
    return *this;
  }
  WAVETILE_SIM_IGNORED(OpDef, SetInferShapeRange)
  WAVETILE_SIM_IGNORED(OpDef, FormatMatchMode)
  WAVETILE_SIM_IGNORED(OpDef, EnableFallBack)
  WAVETILE_SIM_IGNORED(OpDef, Comment)

  std::string type_name;
  std::deque<OpAttrDef> attributes;
  OpAICoreDef ai_core;
  ge::graphStatus (*infer_shape)(gert::InferShapeContext*) = nullptr;
  ge::graphStatus (*infer_data_type)(gert::InferDataTypeContext*) = nullptr;
};

}  // namespace simulated
}  // namespace ops

#undef WAVETILE_SIM_IGNORED

namespace wavetile::sim {

bool add_operator(const ops::OpDef& definition);
/// Throws std::out_of_range for a name that OP_ADD has not seen.
const ops::OpDef& find_operator(std::string_view name);
const std::map<std::string, ops::OpDef>& all_operators();
/// Returns the chip's family, as AddConfig names it.
const char* family_of(const Soc& soc);

}  // namespace wavetile::sim

#define OP_ADD(Op, ...) \
  [[maybe_unused]] static const bool added_##Op = ::wavetile::sim::add_operator(Op(#Op))
