#include "wavetile/sim/executor.h"

#include <optional>

#include "machine/memory.h"
#include "machine/text.h"
#include "opdev/op_errno.h"
#include "register/op_def_registry.h"
#include "runtime/acl_tensor.h"
#include "runtime/status.h"
#include "timing/timeline.h"

inline namespace simulated_cann {

struct aclOpExecutor {
  struct Argument {
    std::optional<aclTensor> tensor;
    bool is_output;
    std::optional<uint64_t> staged_at{};  ///< Where in the workspace the kernel sees it.
  };

  std::vector<Argument> arguments;
  std::optional<gert::TilingContext> tiling;  ///< Absent when the outputs are empty.
  wavetile::sim::KernelEntry kernel = nullptr;
  wavetile::sim::DescribeTiling describe = nullptr;
  std::string name;
  uint64_t workspace_bytes = 0;
  bool is_repeatable = false;
};

aclnnStatus aclSetAclOpExecutorRepeatable(aclOpExecutor* executor) {
  if (executor == nullptr) return ACLNN_ERR_PARAM_NULLPTR;
  executor->is_repeatable = true;
  return ACLNN_SUCCESS;
}

aclnnStatus aclDestroyAclOpExecutor(aclOpExecutor* executor) {
  delete executor;
  return ACLNN_SUCCESS;
}

}  // namespace simulated_cann

namespace wavetile::sim {
namespace {

constexpr size_t max_rank = 8;
// Copies run fastest from multiples of this.
constexpr uint64_t staging_alignment = 512;

using Tensors = std::span<const aclTensor* const>;

const ops::OpParamDef& parameter(const ops::OpDef& op, size_t index) {
  return index < op.inputs.size() ? op.inputs[index] : op.outputs.at(index - op.inputs.size());
}

template <class... Parts>
[[noreturn]] void fail(int status, const ops::OpDef& op, const Parts&... reason) {
  throw Failure(status, text(op.type_name, ": ", reason...));
}

void check_types(const ops::OpDef& op, Tensors tensors) {
  for (size_t choice = 0; choice < parameter(op, 0).types.size(); ++choice) {
    bool matches = true;
    for (size_t i = 0; i < tensors.size(); ++i) {
      if (tensors[i] != nullptr && parameter(op, i).types.at(choice) != tensors[i]->info.type)
        matches = false;
    }
    if (matches) return;
  }
  fail(ACLNN_ERR_PARAM_INVALID, op, "the operator does not take this combination of data types");
}

gert::Operands check_operands(const ops::OpDef& op, Tensors tensors,
                              std::vector<gert::Attribute> attributes) {
  gert::Operands operands{{}, {}, {std::move(attributes)}};
  for (size_t i = 0; i < tensors.size(); ++i) {
    const std::string& name = parameter(op, i).name;
    auto& operand = (i < op.inputs.size() ? operands.inputs : operands.outputs).emplace_back();
    if (tensors[i] == nullptr && parameter(op, i).option == ops::OPTIONAL) continue;
    if (tensors[i] == nullptr) fail(ACLNN_ERR_PARAM_NULLPTR, op, name, " is null");
    if (tensors[i]->info.shape.GetDimNum() > max_rank) {
      fail(ACLNN_ERR_PARAM_INVALID, op, name, " has more than ", max_rank, " axes");
    }
    operand = tensors[i]->info;
  }
  check_types(op, tensors);

  gert::InferShapeContext inferred{operands};
  if (op.infer_shape(&inferred) != ge::GRAPH_SUCCESS) {
    fail(ACLNN_ERR_PARAM_INVALID, op, "the shapes of the inputs do not go together");
  }
  for (size_t i = 0; i < op.outputs.size(); ++i) {
    if (operands.outputs[i] && inferred.outputs[i]->shape != operands.outputs[i]->shape) {
      fail(ACLNN_ERR_PARAM_INVALID, op, op.outputs[i].name, " does not have the inferred shape");
    }
  }
  return operands;
}

void tile(const ops::OpDef& op, std::span<const KernelEntry> kernels, gert::TilingContext& tiling) {
  const char* family = family_of(tiling.soc);
  if (std::ranges::find(op.ai_core.families, family) == op.ai_core.families.end()) {
    fail(ACLNN_ERR_INNER_FIND_KERNEL_ERROR, op, "the operator is not configured for ", family);
  }
  if (op.ai_core.tiling(&tiling) != ge::GRAPH_SUCCESS) {
    fail(ACLNN_ERR_INNER_TILING_ERROR, op, "tiling failed");
  }
  if (tiling.tiling_key >= kernels.size() || kernels[tiling.tiling_key] == nullptr) {
    fail(ACLNN_ERR_INNER_FIND_KERNEL_ERROR, op, "no kernel has the tiling key ", tiling.tiling_key);
  }
}

/// Kernels see dense data. An output that has an input's name is that input, and shares its place.
/// CANN's generated code stages no other output, and would write over the gaps of a view.
void plan_staging(const ops::OpDef& op, Tensors tensors, aclOpExecutor& call) {
  for (size_t i = 0; i < tensors.size(); ++i) {
    aclOpExecutor::Argument argument{std::nullopt, i >= op.inputs.size()};
    if (tensors[i] != nullptr) argument.tensor = *tensors[i];
    for (size_t earlier = 0; earlier < i; ++earlier) {
      if (parameter(op, earlier).name == parameter(op, i).name) {
        argument.staged_at = call.arguments[earlier].staged_at;
      }
    }
    if (argument.tensor && !argument.staged_at && !argument.tensor->is_contiguous()) {
      if (argument.is_output || !parameter(op, i).auto_contiguous) {
        fail(ACLNN_ERR_PARAM_INVALID, op, parameter(op, i).name, " must be contiguous");
      }
      argument.staged_at =
          (call.workspace_bytes + staging_alignment - 1) / staging_alignment * staging_alignment;
      call.workspace_bytes = *argument.staged_at + argument.tensor->dense_bytes();
    }
    call.arguments.push_back(argument);
  }
}

void run(const aclOpExecutor& call, uint8_t* workspace) {
  const OpenMemory open;
  const gert::RawTilingData& raw = call.tiling->raw_tiling_data;
  const std::span<const std::byte> tiling(raw.bytes.data(), raw.size);
  const std::unique_ptr<void, bool (*)(const void*)> device_tiling(
      allocate_device_memory(std::max<size_t>(tiling.size(), 1)), free_device_memory);
  if (!tiling.empty()) {
    device_bytes(reinterpret_cast<uintptr_t>(device_tiling.get()), tiling.size())
        .assign(tiling.data(), tiling.size());
  }

  std::vector<uint8_t*> addresses;
  for (const auto& [tensor, is_output, staged_at] : call.arguments) {
    uint8_t* const in_place = tensor ? tensor->first_element() : nullptr;
    addresses.push_back(staged_at ? workspace + *staged_at : in_place);
    if (staged_at && !is_output) tensor->gather(addresses.back());
  }
  const size_t own_bytes = call.tiling->workspace_bytes;
  addresses.push_back(own_bytes >= system_workspace_bytes ? workspace + system_workspace_bytes
                                                          : nullptr);
  addresses.push_back(static_cast<uint8_t*>(device_tiling.get()));
  const LaunchDetails details{call.name,
                              active_trace() != nullptr ? call.describe(*call.tiling) : "",
                              call.tiling->tiling_key};
  launch(
      call.tiling->blocks, [&] { call.kernel(addresses); }, {workspace, own_bytes}, details);
  for (const auto& [tensor, is_output, staged_at] : call.arguments) {
    if (staged_at && is_output) tensor->scatter(workspace + *staged_at);
  }
}

}  // namespace

aclnnStatus prepare_call(std::string_view operator_name, Tensors tensors,
                         std::vector<gert::Attribute> attributes,
                         std::span<const KernelEntry> kernels, DescribeTiling describe,
                         uint64_t* workspace_bytes, aclOpExecutor** executor) {
  return status_of(ACLNN_ERR_INNER_TILING_ERROR, [&] {
    const ops::OpDef& op = find_operator(operator_name);
    if (workspace_bytes == nullptr || executor == nullptr) {
      fail(ACLNN_ERR_PARAM_NULLPTR, op, "workspaceSize or executor is null");
    }
    const gert::Operands operands = check_operands(op, tensors, std::move(attributes));
    auto call = std::make_unique<aclOpExecutor>();
    const auto has_elements = [](const std::optional<gert::TensorInfo>& each) {
      return each && each->shape.GetShapeSize() > 0;
    };
    if (std::ranges::any_of(operands.outputs, has_elements)) {
      tile(op, kernels, call->tiling.emplace(operands));
      call->kernel = kernels[call->tiling->tiling_key];
      call->workspace_bytes = call->tiling->workspace_bytes;
      call->describe = describe;
      call->name = operator_name;
      plan_staging(op, tensors, *call);
    }
    *workspace_bytes = call->workspace_bytes;
    *executor = call.release();
  });
}

aclnnStatus run_call(void* workspace, uint64_t workspace_bytes, aclOpExecutor* executor) {
  const aclOpExecutor* call = executor;
  const std::unique_ptr<aclOpExecutor> owner(call != nullptr && call->is_repeatable ? nullptr
                                                                                    : executor);
  return status_of(ACLNN_ERR_RUNTIME_ERROR, [&] {
    if (call == nullptr || (call->workspace_bytes > 0 && workspace == nullptr)) {
      throw Failure(ACLNN_ERR_PARAM_NULLPTR, "the executor or the workspace is null");
    }
    if (workspace_bytes < call->workspace_bytes) {
      throw Failure(ACLNN_ERR_PARAM_INVALID, text("the workspace has ", workspace_bytes,
                                                  " bytes; it needs ", call->workspace_bytes));
    }
    if (call->tiling) run(*call, static_cast<uint8_t*>(workspace));
  });
}

}  // namespace wavetile::sim
