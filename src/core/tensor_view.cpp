#include "wavetile/tensor_view.h"

#include "core/message.h"
#include "wavetile/error.h"

namespace wavetile {

void Dims::refuse_rank() {
  throw ArgumentError(message("TensorView: too many axes; the rank must be at most ", max_rank));
}

Dims contiguous_strides(const Dims& shape) {
  Dims strides = shape;
  std::uint64_t stride = 1;  // Wraps for an impossible shape, which the operators then refuse.
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    strides[axis] = static_cast<std::int64_t>(stride);
    stride *= static_cast<std::uint64_t>(shape[axis]);
  }
  return strides;
}

}  // namespace wavetile
