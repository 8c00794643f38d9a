// The ascend-sim back end: copies host tensors to the device, calls aclnn, and copies the results
// back. cpu/backend.h describes the arguments.
#pragma once

#include "transducer/problem.h"
#include "wavetile/wavetile.h"

namespace wavetile::ascend {

void asin_grad(const ConstTensorView& y, const ConstTensorView& dy, const TensorView& z,
               const Context& context);
void sigmoid_(const TensorView& x, Rounding rounding, const Context& context);
void matmul(const ConstTensorView& a, const ConstTensorView& b,
            const std::optional<ConstTensorView>& bias, const TensorView& c,
            const MatmulOptions& options, const Context& context);
/// The operator has no way to keep its lattice between calls, so a forward pass only zeroes it, and
/// a backward pass runs every stage.
void rnnt_loss(const ConstTensorView& logits, const transducer::Problem& problem,
               const transducer::Passes& passes, const std::optional<TensorView>& grad,
               const Context& context);

}  // namespace wavetile::ascend
