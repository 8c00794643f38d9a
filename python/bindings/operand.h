#pragma once

#include "bindings.h"
#include "ops/checks.h"

namespace wavetile::python {

/// A NumPy array, or a tensor, seen where it lies: nothing is ever converted,
/// so a write cannot land in a temporary. The object must outlive this, and the GIL must be held
/// when this is made.
class Operand {
 public:
  /// `allowed` is for the message about a type that DType cannot even name.
  Operand(const Checker& check, std::string_view name, nb::handle object, DTypes allowed);

  ConstTensorView input() const { return view_; }
  /// Refuses a read-only array.
  TensorView output() const;

  bool is_on_gpu() const { return is_on_gpu_; }
  /// The framework's current one on that GPU.
  void* stream() const { return stream_; }

 private:
  TensorView view_of_array(nb::handle array, DTypes allowed);
  TensorView view_of_tensor(nb::handle tensor, DTypes allowed);
  void check_rank(std::size_t rank) const;

  const Checker& check_;
  std::string_view name_;
  bool writable_ = true;
  bool is_on_gpu_ = false;
  void* stream_ = nullptr;
  TensorView view_;
};

/// Whether each tensor has ordinary strided memory on the CPU.
bool are_in_host_memory(const nb::tuple& tensors);

}  // namespace wavetile::python
