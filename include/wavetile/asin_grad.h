#pragma once

#include "wavetile/context.h"
#include "wavetile/tensor_view.h"

namespace wavetile {

/// z = dy / sqrt(1 - y^2), the gradient of asin at y.
///
/// The three views share a shape and a type: float32, float16 or bfloat16. z may be y or dy.
/// Within 4 ulp in float32 and 1 ulp in 16 bits, next to |y| = 1 too.
void asin_grad(ConstTensorView y, ConstTensorView dy, TensorView z, const Context& context = {});

}  // namespace wavetile
