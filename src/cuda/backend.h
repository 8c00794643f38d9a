// The cuda back end. cpu/backend.h describes the arguments.
#pragma once

#include <span>

#include "transducer/joiner.h"
#include "transducer/problem.h"
#include "wavetile/wavetile.h"

namespace wavetile::cuda {

void asin_grad(const ConstTensorView& y, const ConstTensorView& dy, const TensorView& z,
               const Context& context);
void sigmoid_(const TensorView& x, Rounding rounding, const Context& context);
void matmul(const ConstTensorView& a, const ConstTensorView& b,
            const std::optional<ConstTensorView>& bias, const TensorView& c,
            const MatmulOptions& options, const Context& context);
void matmul_with_slopes(const ConstTensorView& a, const ConstTensorView& b,
                        const std::optional<ConstTensorView>& bias, const TensorView& c,
                        const TensorView& slopes, const MatmulOptions& options,
                        const Context& context);
void rnnt_loss(const ConstTensorView& logits, const transducer::Problem& problem,
               const transducer::Passes& passes, const std::optional<TensorView>& grad,
               const Context& context);
void rnnt_align(const ConstTensorView& logits, const transducer::Problem& problem,
                const TensorView& frames, const TensorView& posteriors, const Context& context);
/// The forward pass waits for the GPU once a round, and the backward pass once, to learn how many
/// cells they take.
void joint_rnnt_loss(const transducer::Joiner& inputs, const transducer::Problem& problem,
                     const transducer::Passes& passes, const JointGradients& gradients,
                     const Context& context);
void joint_rnnt_align(const transducer::Joiner& inputs, const transducer::Problem& problem,
                      const Alignment& results, const Context& context);
void lattice_loss(const ConstTensorView& scores, const transducer::Problem& problem,
                  std::span<const LatticeStep> steps, const TensorView& costs,
                  const std::optional<TensorView>& grad, const Context& context);

/// Managed memory counts as a GPU's, and pinned memory as the host's. So does an empty tensor, and
/// every tensor where there is no GPU.
Device locate(const ConstTensorView& view);

std::vector<std::string> device_names();

/// Why a GPU cannot run our kernels, and what to do; or an empty string if it can. `nullopt` means
/// the current device.
std::string why_unusable(std::optional<int> device);

}  // namespace wavetile::cuda
