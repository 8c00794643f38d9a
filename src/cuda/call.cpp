#include "cuda/call.h"

#include <algorithm>

#include "core/message.h"
#include "core/overlap.h"
#include "wavetile/error.h"

namespace wavetile::cuda {
namespace {

constexpr int min_compute_capability = 80;

std::string place_name(std::optional<int> device) {
  return device ? message("cuda:", *device) : "the host";
}

std::optional<int> find_home(std::string_view operator_name,
                             std::initializer_list<Call::Tensor> tensors) {
  int count = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&count); status != cudaSuccess) {
    throw ArgumentError(message(operator_name, ": backend cuda finds no GPU to run on (",
                                cudaGetErrorString(status),
                                "); it needs one, and a recent NVIDIA driver"));
  }
  std::string_view first;
  std::optional<int> home;
  for (const auto& [name, view, may_stay_on_host] : tensors) {
    if (!view || view->element_count() == 0) continue;
    const std::optional<int> device = device_of(*view);
    if (may_stay_on_host && !device) continue;
    if (first.empty()) {
      first = name;
      home = device;
    } else if (device != home) {
      throw ArgumentError(message(operator_name, ": ", name, " is on ", place_name(device),
                                  "; it must be on ", place_name(home), ", like ", first));
    }
  }
  return home;
}

}  // namespace

Call::Call(std::string_view operator_name, std::initializer_list<Tensor> tensors,
           const Context& context)
    : home_(find_home(operator_name, tensors)), device_(home_), workspace_(context) {
  if (const int capability = compute_capability(device()); capability < min_compute_capability) {
    throw ArgumentError(message(operator_name, ": cuda:", device(), " has compute capability ",
                                capability / 10, '.', capability % 10,
                                "; backend cuda needs 8.0 or later"));
  }
}

ConstTensorView Call::input(const ConstTensorView& view) {
  if (home_ || view.element_count() == 0) return view;
  const Mirror& mirror = inputs_.emplace_back(view, Mirror(view, workspace_)).second;
  mirror.upload(view, stream());
  return mirror.view();
}

TensorView Call::output(const TensorView& view) {
  if (home_ || view.element_count() == 0) return view;
  const auto input = std::ranges::find_if(
      inputs_, [&](const auto& each) { return same_elements(each.first, view); });
  return outputs_
      .emplace_back(view, input != inputs_.end() ? input->second : Mirror(view, workspace_))
      .second.view();
}

void Call::finish() const {
  for (const auto& [host, mirror] : outputs_) mirror.download(host, stream());
}

}  // namespace wavetile::cuda
