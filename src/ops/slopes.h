// For PyTorch's backward pass, which would otherwise have to multiply again.
#pragma once

#include "wavetile/matmul.h"

namespace wavetile {

/// `matmul`, which also gives the activation's derivative at each element. `slopes` has the type
/// and shape of `c`, and both are contiguous. The Ascend back ends lack it.
void matmul_with_slopes(ConstTensorView a, ConstTensorView b, std::optional<ConstTensorView> bias,
                        TensorView c, TensorView slopes, const MatmulOptions& options,
                        const Context& context);

}  // namespace wavetile
