#pragma once

#include "wavetile/joint_rnnt_loss.h"

namespace wavetile {

/// Where each label lies on its transcript's most probable path. The first four have the shape of
/// `targets`. Padding, and an utterance with no path, get -1 in the integers and 0 in the floats.
/// The labels of an utterance with NaN get -1 and NaN.
struct Alignment {
  TensorView starts;  ///< int32: the frame in which the label is emitted.
  /// int32: the frame after its last, which is its start plus its duration, and at least plus 1.
  TensorView ends;
  TensorView log_probs;  ///< float32: the token's own log-probability there, without `sigma`.
  /// float32: the probability, over all the transcript's paths, that it is emitted there.
  TensorView posteriors;
  TensorView costs;  ///< float32, [B]: each utterance's loss, which is +inf if it has no path.
};

/// As in JointOptions.
struct JointAlignOptions {
  std::int64_t blank = -1;
  Activation activation = Activation::tanh;
  float alpha = 0.01F;
  bool one_sym_per_frame = false;
  std::vector<std::int64_t> durations{};
  double sigma = 0;
};

/// `rnnt_align` of the joiner's logits, which are never stored. It runs on the cpu and cuda back
/// ends.
void joint_rnnt_align(const JointInputs& inputs, const Alignment& results,
                      const JointAlignOptions& options = {}, const Context& context = {});

}  // namespace wavetile
