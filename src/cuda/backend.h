// The cuda back end. Its arguments have been checked, and `blank` is not negative.
#pragma once

#include "wavetile/wavetile.h"

namespace wavetile::cuda {

void asin_grad(const ConstTensorView& y, const ConstTensorView& dy, const TensorView& z,
               const Context& context);

void sigmoid_(const TensorView& x, Rounding rounding, const Context& context);

void matmul(const ConstTensorView& a, const ConstTensorView& b,
            const std::optional<ConstTensorView>& bias, const TensorView& c,
            const MatmulOptions& options, const Context& context);

/// A null `lattice` asks for the costs alone.
void rnnt_forward(const RnntInputs& inputs, const TensorView& costs, void* lattice,
                  const RnntOptions& options, const Context& context);

void rnnt_backward(const RnntInputs& inputs, const void* lattice, const ConstTensorView& grad_costs,
                   const TensorView& grad, const RnntOptions& options, const Context& context);

void rnnt_loss_and_grad(const RnntInputs& inputs, const TensorView& costs, const TensorView& grad,
                        const RnntOptions& options, const Context& context);

/// True of an empty tensor, and of every tensor where there is no GPU.
bool is_on_host(const ConstTensorView& view);

std::vector<std::string> device_names();

}  // namespace wavetile::cuda
