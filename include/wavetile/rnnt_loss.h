#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "wavetile/context.h"
#include "wavetile/tensor_view.h"

namespace wavetile {

/// A batch of B utterances over V classes. The three index tensors are int32 or int64. Beside
/// logits on a GPU, each may be on the host, where a bad value is an error, or on that GPU, where a
/// bad value gives its utterance NaN.
struct RnntInputs {
  /// float32, float16 or bfloat16. Padded, [B, T, U + 1, V]; or packed, [sum of T_b (U_b + 1), V],
  /// one utterance after another.
  ConstTensorView logits;
  ConstTensorView targets;         ///< [B, U], without a start symbol.
  ConstTensorView logit_lengths;   ///< [B]: the frames T_b, at least 1.
  ConstTensorView target_lengths;  ///< [B]: the labels U_b.
};

enum class Reduction : std::uint8_t { none, sum, mean };

struct RnntOptions {
  std::int64_t blank = -1;  ///< A negative class counts from the end.
  /// When positive, clips an utterance's gradient to +-clamp, before the upstream gradient and the
  /// mean's 1 / B multiply it.
  float clamp = -1;
  /// Python's default is `mean`; here it is one cost for each utterance.
  Reduction reduction = Reduction::none;
  bool fused_log_softmax = true;   ///< False takes the logits as log-probabilities.
  double fastemit_lambda = 0;      ///< Weighs label arcs by 1 + lambda, in the gradient only.
  double delay_penalty = 0;        ///< When positive, rewards labels for coming early.
  bool one_sym_per_frame = false;  ///< A label takes up its frame, so a path needs T_b > U_b.
  /// Unless empty, makes it the loss of a token-and-duration transducer (TDT), on cpu and cuda. The
  /// last classes of a row score these numbers of frames, which are distinct and not negative.
  /// There are at most 1024, and at least one is above 0. `blank`, `clamp` and FastEmit then
  /// concern only the classes before them.
  std::vector<std::int64_t> durations{};
  double sigma = 0;  ///< With `durations`, it is subtracted from every token's log-probability.
};

/// The transducer loss and, if `grad` is given, the gradient of the sum of `costs`.
///
/// `costs` is float32: [B], or one element for `sum` and `mean`. `grad` has the logits' shape and
/// type, and may be the logits themselves. An utterance with no path costs +inf and has a zero
/// gradient; NaN stays within its utterance.
void rnnt_loss(const RnntInputs& inputs, TensorView costs, std::optional<TensorView> grad,
               const RnntOptions& options = {}, const Context& context = {});

/// The floats that the forward call keeps for each row of logits, and one more for each duration.
inline constexpr std::int64_t rnnt_lattice_width = 4;

/// The shape of the lattice: the logits', with the floats of each row in place of V.
Dims rnnt_lattice_shape(const Dims& logits_shape, const RnntOptions& options = {});

/// The first half of `rnnt_loss`, for automatic differentiation. Also fills `lattice`, a contiguous
/// float32 tensor that only `rnnt_loss_backward` of the same release and back end can read.
void rnnt_loss_forward(const RnntInputs& inputs, TensorView costs, TensorView lattice,
                       const RnntOptions& options = {}, const Context& context = {});

/// The second half, on the forward call's inputs and options; it may be repeated. `grad_costs` is
/// the upstream gradient, shaped as `costs`, and is applied before `grad` is rounded to its type.
void rnnt_loss_backward(const RnntInputs& inputs, ConstTensorView lattice,
                        ConstTensorView grad_costs, TensorView grad,
                        const RnntOptions& options = {}, const Context& context = {});

}  // namespace wavetile
