#pragma once

#include "bindings.h"
#include "ops/refusal.h"

namespace wavetile::python {

/// A NumPy array or a tensor, viewed in place: nothing is ever converted, so a write cannot land
/// in a temporary. A `Layout` of _backends/layouts.py may be passed as a tensor. The object must
/// outlive this, and the GIL must be held when this is made.
class Operand {
 public:
  /// `allowed` is for the message about a type that DType cannot even name.
  Operand(const Refusal& refusal, std::string_view name, nb::handle object, bool is_an_array,
          DTypes allowed);

  ConstTensorView input() const { return view_; }
  /// Refuses a read-only array.
  TensorView output() const;
  Device device() const { return view_.device(); }

 private:
  TensorView view_of_array(nb::handle array, DTypes allowed);
  TensorView view_of_tensor(nb::handle tensor, DTypes allowed) const;
  TensorView view_of_layout(nb::handle layout, DTypes allowed) const;
  void check_rank(std::size_t rank) const;

  const Refusal& refusal_;
  std::string_view name_;
  bool writable_ = true;
  TensorView view_;
};

bool is_array(nb::handle object);
/// If `array` hides an element that is not padding. `inputs` are a transducer's, or anything else.
void refuse_mask(const Refusal& refusal, std::string_view name, nb::handle array,
                 nb::handle inputs);
/// For an object that is not of the first argument's `kind`.
[[noreturn]] void refuse_type(const Refusal& refusal, std::string_view name, nb::handle object,
                              std::string_view kind);

int pytorch_thread_count();

/// The framework's current one on a tensor's device. On an NPU, asking also makes torch_npu hand
/// the stream all that it has queued, so it must be the last thing that PyTorch is asked.
void* current_stream(nb::handle tensor, Device device);

/// Whether each tensor that is not None has ordinary strided memory on the CPU.
bool are_in_host_memory(const nb::tuple& tensors);

}  // namespace wavetile::python
