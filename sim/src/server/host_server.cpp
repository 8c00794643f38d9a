// Runs an operator's definition, inference and tiling for the command, and answers in JSON.
#include <iostream>

#include "log/log.h"
#include "machine/text.h"
#include "register/op_def_registry.h"
#include "register/tilingdata_base.h"
#include "server/reports.h"
#include "wavetile/sim/command.h"

namespace wavetile::sim {
namespace {

// More than any operator's, since CANN sizes it from the operator's own structs.
constexpr std::size_t tiling_capacity = std::size_t{1} << 20U;

std::string logged_errors;

template <class T>
std::string json(const T& value) {
  if constexpr (std::is_convertible_v<T, std::string>) {
    return text(std::quoted(std::string(value)));
  } else if constexpr (std::is_same_v<T, bool>) {
    return value ? "true" : "false";
  } else if constexpr (std::is_same_v<T, float>) {
    return text('"', std::hexfloat, value, '"');  // JSON has no infinity.
  } else {
    return text(+value);
  }
}

template <class Items, class Describe>
std::string json_list(const Items& items, const Describe& describe) {
  std::string all;
  for (const auto& item : items) all += (all.empty() ? "" : ", ") + describe(item);
  return '[' + all + ']';
}

template <class Items>
std::string json_list(const Items& items) {
  return json_list(items, [](const auto& item) { return json(item); });
}

template <class T>
std::string json(const gert::TypedContinuousVector<T>& list) {
  return json_list(std::span(list.GetData(), list.GetSize()));
}

/// Of values that are JSON already.
template <class... Values>
std::string json_row(const Values&... values) {
  return json_list(std::array<std::string, sizeof...(Values)>{values...}, std::identity());
}

/// With what is registered apart from it, and what its configuration for this chip changes.
ops::OpDef completed(ops::OpDef op) {
  const HostFunctions& functions = host_functions(op.type_name);
  if (op.infer_shape == nullptr) op.infer_shape = functions.infer_shape;
  if (op.infer_data_type == nullptr) op.infer_data_type = functions.infer_data_type;
  if (op.ai_core.tiling == nullptr) op.ai_core.tiling = functions.tiling;
  const ops::OpAICoreConfig& config = op.ai_core.configs[family_of(settings().soc)];
  const auto change = [](ops::OpParamDef& parameter, const ops::OpParamDef& changes) {
    if (!changes.types.empty()) parameter.types = changes.types;
    if (!changes.formats.empty()) parameter.formats = changes.formats;
    parameter.has_values |= changes.has_values;
    parameter.starts_as_zero |= changes.starts_as_zero;
  };
  for (const ops::OpParamDef& input : config.inputs) change(op.Input(input.name.c_str()), input);
  for (const ops::OpParamDef& output : config.outputs)
    change(op.Output(output.name.c_str()), output);
  for (const int32_t input : functions.inputs_with_values) {
    if (input < std::ssize(op.inputs)) op.inputs[static_cast<std::size_t>(input)].has_values = true;
  }
  return op;
}

// The command's classes have their fields in these orders.
std::string describe_parameter(const ops::OpParamDef& each) {
  return json_row(json(each.name), json(each.option), json_list(each.types),
                  json(each.takes_any_type), json_list(each.formats), json(each.has_values),
                  json(each.starts_as_zero), json(each.is_sized_by_kernel), json(each.typed_like),
                  json(each.shaped_like));
}

std::string describe_attribute(const ops::OpAttrDef& each) {
  return json_row(json(each.name), json(each.option == ops::REQUIRED),
                  json(each.default_value.index()),
                  std::visit([](const auto& value) { return json(value); }, each.default_value));
}

std::string describe_operator(const std::pair<const std::string, ops::OpDef>& entry) {
  ops::OpDef op = completed(entry.second);
  auto& build = op.ai_core.configs[family_of(settings().soc)].settings;
  const bool is_for_chip = std::ranges::count(op.ai_core.families, family_of(settings().soc)) > 0;
  return json_row(json(op.type_name), json_list(op.inputs, describe_parameter),
                  json_list(op.outputs, describe_parameter),
                  json_list(op.attributes, describe_attribute), json(is_for_chip),
                  json(op.infer_shape != nullptr), json(op.ai_core.tiling != nullptr),
                  json(build["opFile.value"]), json(build["opInterface.value"]));
}

std::string describe_all() {
  const auto describe_field = [](const TilingField& each) {
    return json_row(json(each.owner), json(each.type), json(each.name), json(each.length));
  };
  return json_row(
      json_list(all_operators(), describe_operator), json_list(tiling_fields(), describe_field),
      json_list(tiling_classes(),
                [](const auto& each) { return json_row(json(each.first), json(each.second)); }));
}

template <class T>
T take_value(std::istream& request) {
  if constexpr (std::is_same_v<T, float>) {
    return std::strtof(take<std::string>(request).c_str(), nullptr);
  } else {
    return take<T>(request);
  }
}

template <class T>
void take_into(std::istream& request, T& value) {
  value = take_value<T>(request);
}

template <class T>
void take_into(std::istream& request, gert::TypedContinuousVector<T>& list) {
  std::vector<T> values;
  for (auto left = take<std::size_t>(request); left > 0; --left)
    values.push_back(take_value<T>(request));
  list = gert::TypedContinuousVector<T>(values);
}

/// `values` keeps what the tensors point to.
void take_tensors(std::istream& request, gert::Operands::Tensors& tensors,
                  std::vector<gert::AnchorInstanceInfo>& instances,
                  std::deque<std::string>& values) {
  instances.resize(take<std::size_t>(request));
  for (gert::AnchorInstanceInfo& run : instances) {
    run = {tensors.size(), take<std::size_t>(request)};
    while (tensors.size() < run.first + run.count) {
      gert::TensorInfo tensor{{},
                              static_cast<ge::DataType>(take<int>(request)),
                              static_cast<ge::Format>(take<int>(request))};
      for (auto axes = take<int>(request); axes > 0; --axes)
        tensor.shape.AppendDim(take<std::int64_t>(request));
      if (take<bool>(request))
        tensor.values = values.emplace_back(take<std::string>(request)).data();
      tensors.emplace_back(tensor);
    }
  }
}

void require_success(ge::graphStatus status, const ops::OpDef& op, const char* step) {
  if (status != ge::GRAPH_SUCCESS)
    throw Fault(text(op.type_name, ": its ", step, " failed", logged_errors));
}

std::string infer_types(const ops::OpDef& op, const gert::Operands& operands) {
  gert::InferDataTypeContext context{operands};
  if (op.infer_data_type != nullptr) op.infer_data_type(&context);
  return json_list(context.outputs, [](const auto& output) { return json(output->type); });
}

std::string infer_shapes(const ops::OpDef& op, const gert::Operands& operands) {
  gert::InferShapeContext context{operands};
  require_success(op.infer_shape(&context), op, "shape inference");
  return json_list(context.outputs, [](const auto& output) {
    return json_list(std::span(&output->shape[0], output->shape.GetDimNum()));
  });
}

std::string tile(const ops::OpDef& op, const gert::Operands& operands) {
  gert::TilingContext context(operands);
  gert::RawTilingData& data = context.raw_tiling_data;
  data.bytes.resize(tiling_capacity);
  if (const auto& parse = host_functions(op.type_name).parse)
    require_success(parse(&context), op, "TilingParse");
  require_success(op.ai_core.tiling(&context), op, "tiling");
  write_report("tiling",
               {static_cast<const char*>(data.GetData()), std::min(data.size, tiling_capacity)});
  return json_row(json(context.tiling_key), json(context.blocks), json(context.workspace_bytes));
}

}  // namespace

void log_error(const std::string& message, Site site) {
  logged_errors += text("\n  ", site.file, ':', site.line, ": ", message);
}

int serve_host() {
  std::istream& request = std::cin;
  const auto question = take<std::string>(request);
  if (question == "describe") {
    write_report("answer", describe_all());
    return 0;
  }
  gert::Operands operands;
  operands.name = take<std::string>(request);
  const ops::OpDef op = completed(find_operator(operands.name));
  std::deque<std::string> values;
  take_tensors(request, operands.inputs, operands.input_instances, values);
  take_tensors(request, operands.outputs, operands.output_instances, values);
  for (const ops::OpAttrDef& attribute : op.attributes) {
    std::visit([&](auto& value) { take_into(request, value); },
               operands.attributes.values.emplace_back(attribute.default_value));
  }
  const auto answer = question == "types" ? infer_types : infer_shapes;
  write_report("answer", (question == "tiling" ? tile : answer)(op, operands));
  return 0;
}

}  // namespace wavetile::sim
