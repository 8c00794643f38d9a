#pragma once

#include <cstdint>
#include <optional>

#include "wavetile/activation.h"
#include "wavetile/rnnt_loss.h"

namespace wavetile {

/// The logits are dropout(activation(encoder_out[b, t] + predictor_out[b, u])) weight^T + bias. The
/// first three tensors are all float32, all float16 or all bfloat16.
struct JointInputs {
  ConstTensorView encoder_out;          ///< [B, T, D]
  ConstTensorView predictor_out;        ///< [B, U + 1, D]
  ConstTensorView weight;               ///< [V, D]
  std::optional<ConstTensorView> bias;  ///< [V], in float32 or the type of `weight`.
  ConstTensorView targets;              ///< This and the lengths are as in RnntInputs.
  ConstTensorView logit_lengths;
  ConstTensorView target_lengths;
};

/// Each has its input's shape and type. One that is absent is not computed.
struct JointGradients {
  std::optional<TensorView> encoder_out;
  std::optional<TensorView> predictor_out;
  std::optional<TensorView> weight;
  std::optional<TensorView> bias;
};

using JointActivation = Activation;

/// The fields without a comment are as in RnntOptions.
struct JointOptions {
  std::int64_t blank = -1;
  Reduction reduction = Reduction::none;
  Activation activation = Activation::tanh;  ///< Of the sum of the two outputs.
  /// By default each utterance leaves out only cells that are proven to change its loss, and its
  /// logits' gradient in the 1-norm, by at most 2^-24 of their size: no more than rounding them to
  /// float32 might. 0 computes every cell. A positive value, up to 1, gives the default's loss, and
  /// the gradients then leave out the cells whose posterior is below it.
  std::optional<double> skip_below = std::nullopt;
  float clamp = -1;
  double fastemit_lambda = 0;
  double delay_penalty = 0;
  bool one_sym_per_frame = false;
  float alpha = 0.01F;  ///< leaky_relu's slope below zero.
  /// The probability, from 0 to 1, that a feature of a cell is zeroed after the activation. The
  /// rest are divided by 1 - dropout.
  double dropout = 0;
  /// Decides which features are zeroed, and a `dropout` above 0 needs it. Give each training step a
  /// new seed, and its forward and backward calls the same one.
  std::optional<std::uint64_t> seed = std::nullopt;
  std::vector<std::int64_t> durations{};
  double sigma = 0;
};

/// `rnnt_loss` of the joiner's logits, which are never stored, and the gradients of the sum of
/// `costs`. It runs on the cpu and cuda back ends.
void joint_rnnt_loss(const JointInputs& inputs, TensorView costs,
                     const JointGradients& gradients = {}, const JointOptions& options = {},
                     const Context& context = {});

/// [B, T, U + 1, rnnt_lattice_width + the number of durations], for an `encoder_out` and a
/// `predictor_out` of rank 3.
Dims joint_lattice_shape(const JointInputs& inputs, const JointOptions& options = {});

/// The first half of `joint_rnnt_loss`, for automatic differentiation. Also fills `lattice`, a
/// contiguous float32 tensor that only `joint_rnnt_loss_backward` of the same release and back end
/// can read. The cells are packed at its start, and the room for padding is not touched, unless the
/// lengths are on a GPU.
void joint_rnnt_loss_forward(const JointInputs& inputs, TensorView costs, TensorView lattice,
                             const JointOptions& options = {}, const Context& context = {});

/// The second half, on the forward call's inputs and options; it may be repeated. `grad_costs` is
/// the upstream gradient, shaped as `costs`. An utterance whose upstream gradient is 0 is left out.
void joint_rnnt_loss_backward(const JointInputs& inputs, ConstTensorView lattice,
                              ConstTensorView grad_costs, const JointGradients& gradients,
                              const JointOptions& options = {}, const Context& context = {});

}  // namespace wavetile
