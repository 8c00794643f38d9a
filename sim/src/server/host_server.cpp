// Runs an operator's host code for the Python driver: its definition, inference and tiling.
#include "machine/text.h"
#include "server/error_log.h"
#include "server/protocol.h"
#include "wavetile/sim/command.h"

namespace wavetile::sim {
namespace {

// CANN sizes the tiling buffer from the operator's own structs. This is more than any needs.
constexpr std::size_t tiling_capacity = std::size_t{1} << 20U;

/// Adds the host functions that were registered apart from the definition, and applies its
/// configuration for the simulated chip.
ops::OpDef resolve_for_chip(ops::OpDef op) {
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

HostDescription describe_host() {
  HostDescription host{{}, tiling_fields(), tiling_classes()};
  const char* const family = family_of(settings().soc);
  for (const auto& [name, definition] : all_operators()) {
    ops::OpDef op = resolve_for_chip(definition);
    auto& build = op.ai_core.configs[family].settings;
    const bool is_for_chip = std::ranges::count(op.ai_core.families, family) > 0;
    host.operators.push_back({op, is_for_chip, build["opFile.value"], build["opInterface.value"]});
  }
  return host;
}

/// `contents` owns the elements that the tensors point to.
void add_tensors(const ParameterTensors& parameters, gert::Operands::Tensors& tensors,
                 std::vector<gert::AnchorInstanceInfo>& instances,
                 std::deque<std::string>& contents) {
  for (const std::vector<TensorDescription>& parameter : parameters) {
    instances.push_back({tensors.size(), parameter.size()});
    for (const TensorDescription& given : parameter) {
      gert::TensorInfo tensor{{}, given.type, given.format};
      for (const std::int64_t size : given.shape) tensor.shape.AppendDim(size);
      if (!given.file.empty())
        tensor.values = contents.emplace_back(read_shared_file(given.file)).data();
      tensors.emplace_back(tensor);
    }
  }
}

void require_success(ge::graphStatus status, const ops::OpDef& op, const char* step) {
  if (status != ge::GRAPH_SUCCESS)
    throw Fault(text(op.type_name, ": its ", step, " failed", logged_errors()));
}

InferredTypes infer_types(const ops::OpDef& op, const gert::Operands& operands) {
  gert::InferDataTypeContext context{operands};
  if (op.infer_data_type != nullptr) op.infer_data_type(&context);
  InferredTypes inferred;
  for (const auto& output : context.outputs) inferred.types.push_back(output->type);
  return inferred;
}

InferredShapes infer_shapes(const ops::OpDef& op, const gert::Operands& operands) {
  gert::InferShapeContext context{operands};
  require_success(op.infer_shape(&context), op, "shape inference");
  if (!context.has_given_a_shape) {
    throw Fault(text(op.type_name,
                     ": its shape inference is empty: it never calls GetOutputShape. Set the ",
                     "shapes there, or pass an array under each output's name"));
  }
  InferredShapes inferred;
  for (const auto& output : context.outputs) {
    const std::int64_t* const sizes = &output->shape[0];
    inferred.shapes.emplace_back(sizes, sizes + output->shape.GetDimNum());
  }
  return inferred;
}

TilingResult run_tiling(const ops::OpDef& op, const gert::Operands& operands) {
  gert::TilingContext context(operands);
  gert::RawTilingData& data = context.raw_tiling_data;
  data.bytes.resize(tiling_capacity);
  if (const auto& parse = host_functions(op.type_name).parse)
    require_success(parse(&context), op, "TilingParse");
  require_success(op.ai_core.tiling(&context), op, "tiling");
  TilingResult result{context.tiling_key, context.blocks, context.workspace_bytes,
                      context.schedule_mode == 1, "tiling.bin"};
  write_shared_file(result.file, {static_cast<const char*>(data.GetData()),
                                  std::min(data.size, tiling_capacity)});
  return result;
}

}  // namespace

int serve_host() {
  const HostRequest request = read_host_request();
  if (request.question == "describe") {
    write_answer(describe_host());
    return 0;
  }
  const ops::OpDef op = resolve_for_chip(find_operator(request.operator_name));
  gert::Operands operands;
  operands.name = request.operator_name;
  operands.attributes.values = request.attributes;
  std::deque<std::string> contents;
  add_tensors(request.inputs, operands.inputs, operands.input_instances, contents);
  add_tensors(request.outputs, operands.outputs, operands.output_instances, contents);
  if (request.question == "infer_types") {
    write_answer(infer_types(op, operands));
  } else if (request.question == "infer_shapes") {
    write_answer(infer_shapes(op, operands));
  } else {
    write_answer(run_tiling(op, operands));
  }
  return 0;
}

}  // namespace wavetile::sim
