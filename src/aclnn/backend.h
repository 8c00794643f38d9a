// The ascend-sim back end: copies host tensors to the device, calls aclnn, and copies the results
// back. Its arguments have been checked.
#pragma once

#include "wavetile/wavetile.h"

namespace wavetile::aclnn {

void asin_grad(const ConstTensorView& y, const ConstTensorView& dy, const TensorView& z,
               const Context& context);
void sigmoid_(const TensorView& x, Rounding rounding, const Context& context);
void matmul(const ConstTensorView& a, const ConstTensorView& b,
            const std::optional<ConstTensorView>& bias, const TensorView& c,
            const MatmulOptions& options, const Context& context);

/// The operator has no way to keep its lattice between calls, so forward only zeroes `lattice`,
/// and backward runs all four stages.
void rnnt_forward(const RnntInputs& inputs, const TensorView& costs, void* lattice,
                  const RnntOptions& options, const Context& context);
void rnnt_backward(const RnntInputs& inputs, const void* lattice, const ConstTensorView& grad_costs,
                   const TensorView& grad, const RnntOptions& options, const Context& context);
void rnnt_loss_and_grad(const RnntInputs& inputs, const TensorView& costs, const TensorView& grad,
                        const RnntOptions& options, const Context& context);

}  // namespace wavetile::aclnn
