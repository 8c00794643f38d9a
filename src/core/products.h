#pragma once

#include "wavetile/tensor_view.h"

namespace wavetile {

/// A framework's matrix product on a device, which is tuned for more cards than ours can be.
class Products {
 public:
  virtual ~Products() = default;

  /// Queues c = a b on the context's stream. Each matrix is at the start of an allocation from the
  /// context's allocator. The operands have one float type, and c is float32.
  virtual void multiply(const ConstTensorView& a, const ConstTensorView& b,
                        const TensorView& c) = 0;
};

}  // namespace wavetile
