// The two phases of an aclnn call, for any OpDef. CANN generates an operator's pair of entry
// points; over the simulator, each is one call to these.
#pragma once

#include <span>
#include <string_view>
#include <utility>

#include "aclnn/acl_meta.h"
#include "register/contexts.h"

namespace wavetile::sim {

/// Calls a kernel with the addresses of its inputs, outputs, workspace and tiling data.
using KernelEntry = void (*)(std::span<uint8_t* const> addresses);

template <auto Kernel>
void call_kernel(std::span<uint8_t* const> addresses) {
  [&]<class... Address>(void (*kernel)(Address...)) {
    [&]<size_t... I>(std::index_sequence<I...>) { kernel(addresses[I]...); }
    (std::index_sequence_for<Address...>());
  }(Kernel);
}

/// Puts an operator's tiling data into words, for a trace.
using DescribeTiling = std::string (*)(const gert::TilingContext&);

/// `tensors` is the OpDef's inputs and then its outputs, and `kernels` is indexed by tiling key.
/// Inputs that are not contiguous are staged in the workspace. A trace gives the launch the
/// operator's name.
aclnnStatus prepare_call(std::string_view operator_name, std::span<const aclTensor* const> tensors,
                         std::vector<gert::Attribute> attributes,
                         std::span<const KernelEntry> kernels, DescribeTiling describe,
                         uint64_t* workspace_bytes, aclOpExecutor** executor);

/// Frees the executor, whatever the outcome, unless it is repeatable.
aclnnStatus run_call(void* workspace, uint64_t workspace_bytes, aclOpExecutor* executor);

}  // namespace wavetile::sim
