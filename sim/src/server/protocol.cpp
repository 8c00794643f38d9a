// The JSON library is slow to compile, so the rest of the server sees only protocol.h's structs.
#include "server/protocol.h"

#include <bit>
#include <fstream>
#include <iostream>
#include <nlohmann/json.hpp>
#include <span>

#include "machine/text.h"

namespace wavetile::sim {

// These are written and read under their fields' own names.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TensorDescription, type, format, shape, file)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(InferredTypes, types)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(InferredShapes, shapes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TilingResult, key, blocks, workspace_bytes,
                                   starts_blocks_together, file)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BufferDescription, name, file, bytes, element_bytes,
                                   has_contents, is_result, has_first_values, shape_row, members)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(KernelRequest, operator_name, tiling_key, blocks,
                                   workspace_bytes, starts_blocks_together, buffers, shapes,
                                   arguments)

namespace {

using Json = nlohmann::json;

// In the order of gert::Attribute's alternatives, and named as OpAttrDef's methods are.
constexpr std::array attribute_kinds{"Int",     "Float",     "Bool",    "String",
                                     "ListInt", "ListFloat", "ListBool"};
static_assert(attribute_kinds.size() == std::variant_size_v<gert::Attribute>);

template <class T>
void read_attribute(const Json& given, T& value) {
  given.get_to(value);
}

void read_attribute(const Json& bits, float& value) {
  value = std::bit_cast<float>(bits.get<std::uint32_t>());
}

void read_attribute(const Json& bytes, std::string& value) {
  const auto characters = bytes.get<std::vector<std::uint8_t>>();
  value.assign(characters.begin(), characters.end());
}

template <class T>
void read_attribute(const Json& items, gert::TypedContinuousVector<T>& list) {
  std::vector<T> values;
  for (const Json& item : items) {
    T value{};
    read_attribute(item, value);
    values.push_back(value);
  }
  list = gert::TypedContinuousVector<T>(values);
}

Json to_bytes(std::string_view string) {
  return std::vector<std::uint8_t>(string.begin(), string.end());
}

template <class T>
Json attribute_value(const T& value) {
  return value;
}

Json attribute_value(float value) { return std::bit_cast<std::uint32_t>(value); }
Json attribute_value(const std::string& value) { return to_bytes(value); }

template <class T>
Json attribute_value(const gert::TypedContinuousVector<T>& list) {
  Json items = Json::array();
  for (const T& item : std::span(list.GetData(), list.GetSize()))
    items.push_back(attribute_value(item));
  return items;
}

Json to_object(const ops::OpParamDef& parameter) {
  return {{"name", parameter.name},
          {"option", parameter.option},
          {"types", parameter.types},
          {"takes_any_type", parameter.takes_any_type},
          {"formats", parameter.formats},
          {"has_values", parameter.has_values},
          {"starts_as_zero", parameter.starts_as_zero},
          {"is_sized_by_kernel", parameter.is_sized_by_kernel},
          {"typed_like", parameter.typed_like},
          {"shaped_like", parameter.shaped_like}};
}

Json to_object(const ops::OpAttrDef& attribute) {
  const auto encode = [](const auto& value) { return attribute_value(value); };
  return {{"name", attribute.name},
          {"default", std::visit(encode, attribute.default_value)},
          {"is_required", attribute.option == ops::REQUIRED},
          {"kind", attribute_kinds[attribute.default_value.index()]}};
}

Json to_object(const TilingField& field) {
  return {{"struct", field.owner},
          {"type", field.type},
          {"name", field.name},
          {"length", field.length},
          {"source_file", to_bytes(field.source_file)}};
}

Json to_object(const Finding& finding) {
  return {{"check", finding.check},
          {"file", to_bytes(finding.file)},
          {"line", finding.line},
          {"message", to_bytes(finding.message)}};
}

Json to_object(const OperatorDescription& description);

template <class Items>
Json to_array(const Items& items) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(to_object(item));
  return array;
}

Json to_object(const OperatorDescription& description) {
  const ops::OpDef& definition = description.definition;
  return {{"name", definition.type_name},
          {"inputs", to_array(definition.inputs)},
          {"outputs", to_array(definition.outputs)},
          {"attributes", to_array(definition.attributes)},
          {"is_for_chip", description.is_for_chip},
          {"infers_shapes", definition.infer_shape != nullptr},
          {"has_tiling", definition.ai_core.tiling != nullptr},
          {"kernel_file", description.kernel_file},
          {"kernel_function", description.kernel_function}};
}

void write_json(const Json& message, std::string_view file = "answer.json") {
  // A name that is not UTF-8 gets replacement characters, where the library would otherwise throw.
  write_shared_file(file, message.dump(-1, ' ', false, Json::error_handler_t::replace));
}

}  // namespace

HostRequest read_host_request() {
  const Json message = Json::parse(std::cin);
  HostRequest request{message.at("question").get<std::string>()};
  if (request.question == "describe") return request;
  message.at("operator_name").get_to(request.operator_name);
  message.at("inputs").get_to(request.inputs);
  message.at("outputs").get_to(request.outputs);
  const Json& given = message.at("attributes");
  for (const ops::OpAttrDef& attribute : find_operator(request.operator_name).attributes) {
    gert::Attribute& value = request.attributes.emplace_back(attribute.default_value);
    if (given.contains(attribute.name))
      std::visit([&](auto& typed) { read_attribute(given.at(attribute.name), typed); }, value);
  }
  return request;
}

KernelRequest read_kernel_request() { return Json::parse(std::cin).get<KernelRequest>(); }

void write_answer(const HostDescription& answer) {
  write_json({{"operators", to_array(answer.operators)},
              {"tiling_fields", to_array(answer.tiling_fields)},
              {"tiling_classes", answer.tiling_classes}});
}

void write_answer(const InferredTypes& answer) { write_json(answer); }
void write_answer(const InferredShapes& answer) { write_json(answer); }
void write_answer(const TilingResult& answer) { write_json(answer); }
void write_answer(KernelFinished /*answer*/) { write_json(Json::object()); }

void write_fault(const Fault& fault) {
  const char* verdict = "fault";
  if (dynamic_cast<const Limit*>(&fault) != nullptr) verdict = "limit";
  if (dynamic_cast<const Unsupported*>(&fault) != nullptr) verdict = "unsupported";
  write_json({{"verdict", verdict}, {"findings", to_array(fault.findings())}}, "fault.json");
}

void write_stop(const Finding& finding) { write_json(to_object(finding), "stop.json"); }

void write_warnings(const std::vector<Finding>& warnings) {
  write_json(to_array(warnings), "warnings.json");
}

std::filesystem::path shared_path(std::string_view name) {
  const char* folder = std::getenv("WAVETILE_SIM_REPORTS");
  return std::filesystem::path(folder != nullptr ? folder : ".") / name;
}

std::string read_shared_file(std::string_view name) {
  return text(std::ifstream(shared_path(name), std::ios::binary).rdbuf());
}

void write_shared_file(std::string_view name, std::string_view contents) {
  std::ofstream file(shared_path(name), std::ios::binary);
  if (!(file << contents << std::flush))
    std::cerr << "wavetile: cannot write " << shared_path(name) << '\n';
}

}  // namespace wavetile::sim
