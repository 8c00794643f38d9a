// The ascend and ascend-sim back ends. The first calls aclnn on tensors that are already on an NPU.
// The second copies host tensors to the simulator and back. cpu/backend.h describes the arguments.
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
void rnnt_loss(const ConstTensorView& logits, const transducer::Problem& problem,
               const transducer::Passes& passes, const std::optional<TensorView>& grad,
               const Context& context);

/// Only the ascend back end uses these two. An empty tensor counts as being on the host.
Device locate(const ConstTensorView& view);
/// Empty if CANN and our operator package can be loaded, and it has kernels for this chip.
std::string why_absent();

}  // namespace wavetile::ascend
