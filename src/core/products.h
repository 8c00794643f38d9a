#pragma once

#include "wavetile/tensor_view.h"

namespace wavetile {

/// A vendor's or a framework's matrix product on a device, which is tuned for more cards than ours
/// could be.
class Products {
 public:
  virtual ~Products() = default;

  /// Queues c = a b on the context's stream. Each matrix lies in one of the call's tensors, or in
  /// an allocation from the context's allocator. The factors have one float type, and c is float32.
  ///
  /// None is empty, and each is as BLAS takes it: one stride is 1, and the other is at least the
  /// size along that one. In c the 1 is between columns. Sizes and strides fit in an int.
  virtual void multiply(const ConstTensorView& a, const ConstTensorView& b,
                        const TensorView& c) = 0;
};

}  // namespace wavetile
