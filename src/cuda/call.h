#pragma once

#include <string_view>

#include "cuda/device.h"
#include "cuda/workspace.h"

namespace wavetile::cuda {

/// Where one call runs. Tensors on a GPU are used there, in place. Tensors on the host are copied
/// to the current GPU and back, by `input`, `output` and `finish`. Only those make a call wait.
class Call {
 public:
  /// `home` is where the tensors are. Refuses a missing or too old GPU.
  Call(std::string_view operator_name, Device home, const Context& context);

  int device() const { return device_.number(); }
  /// The compute capability, such as 90 for 9.0.
  int capability() const { return capability_; }
  cudaStream_t stream() const { return workspace_.stream(); }
  Workspace& workspace() { return workspace_; }

  ConstTensorView input(const ConstTensorView& view) { return staging_.input(view); }
  TensorView output(const TensorView& view) { return staging_.output(view); }
  /// Call this after the last launch. It copies host outputs back.
  void finish() const { staging_.finish(); }

 private:
  ScopedDevice device_;
  int capability_;
  Workspace workspace_;
  Staging staging_{workspace_, Staging::Layout::as_on_host};
};

}  // namespace wavetile::cuda
