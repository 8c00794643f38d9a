#pragma once

#include <string_view>

#include "core/message.h"
#include "cuda/device.h"
#include "cuda/workspace.h"
#include "wavetile/error.h"

namespace wavetile::cuda {

/// Where one call runs. Tensors on a GPU are used there, in place. Tensors on the host are copied
/// to the current GPU and back, by `input`, `output` and `finish`. Only those make a call wait.
class Call {
 public:
  /// `home` is where the tensors are. Refuses a GPU that cannot run our kernels.
  Call(std::string_view operator_name, Device home, const Context& context);

  int device() const { return device_.number(); }
  cudaStream_t stream() const { return workspace_.stream(); }
  Workspace& workspace() { return workspace_; }

  ConstTensorView input(const ConstTensorView& view) { return staging_.input(view); }
  TensorView output(const TensorView& view) { return staging_.output(view); }
  /// Call this after the last launch. It copies host outputs back.
  void finish() const { staging_.finish(); }

  template <class... Parts>
  [[noreturn]] void refuse(const Parts&... parts) const {
    throw ArgumentError(message(operator_name_, ": ", parts...));
  }
  /// Refuses the call if a CUDA graph is recording its stream.
  void refuse_capture(std::string_view reason) const;

 private:
  /// `nullopt` means the current device.
  std::optional<int> choose_gpu(Device home) const;

  std::string_view operator_name_;
  ScopedDevice device_;
  Workspace workspace_;
  Staging staging_{workspace_, Staging::Layout::as_on_host};
};

}  // namespace wavetile::cuda
