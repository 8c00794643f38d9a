#include "cuda/call.h"

#include "cuda/backend.h"

namespace wavetile::cuda {

Call::Call(std::string_view operator_name, Device home, const Context& context)
    : operator_name_(operator_name), device_(choose_gpu(home)), workspace_(context) {
  if (home.type == DeviceType::host) refuse_capture("its tensors are on the host");
}

std::optional<int> Call::choose_gpu(Device home) const {
  const auto device = home.type == DeviceType::cuda ? std::optional(home.index) : std::nullopt;
  if (const std::string reason = why_unusable(device); !reason.empty()) refuse(reason);
  return device;
}

void Call::refuse_capture(std::string_view reason) const {
  if (is_capturing(stream())) refuse(reason, ", so a CUDA graph cannot hold it");
}

}  // namespace wavetile::cuda
