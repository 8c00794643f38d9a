#pragma once

#include <initializer_list>
#include <string_view>
#include <utility>
#include <vector>

#include "cuda/device.h"
#include "cuda/mirror.h"
#include "cuda/workspace.h"

namespace wavetile::cuda {

/// Where one call runs. Tensors on a GPU are used there, in place. Tensors on the host are copied
/// to the current GPU and back.
class Call {
 public:
  struct Tensor {
    std::string_view name;
    std::optional<ConstTensorView> view;
    bool may_stay_on_host = false;
  };

  /// Refuses tensors that are not all in one place, and a missing or too old GPU.
  Call(std::string_view operator_name, std::initializer_list<Tensor> tensors,
       const Context& context);

  int device() const { return device_.number(); }
  cudaStream_t stream() const { return workspace_.stream(); }
  Workspace& workspace() { return workspace_; }

  /// The view for kernels. An output that is also an input must come after it.
  ConstTensorView input(const ConstTensorView& view);
  TensorView output(const TensorView& view);

  /// After the last launch. Only with tensors on the host does it wait.
  void finish() const;

 private:
  std::optional<int> home_;  // The tensors' GPU.
  ScopedDevice device_;
  Workspace workspace_;
  std::vector<std::pair<ConstTensorView, Mirror>> inputs_;
  std::vector<std::pair<TensorView, Mirror>> outputs_;
};

}  // namespace wavetile::cuda
