#pragma once

#include "wavetile/rnnt_loss.h"

namespace wavetile {

/// As in RnntOptions.
struct AlignOptions {
  std::int64_t blank = -1;
  bool fused_log_softmax = true;
  bool one_sym_per_frame = false;
  std::vector<std::int64_t> durations{};
  double sigma = 0;
};

/// Finds each transcript's most probable path by the Viterbi algorithm, on the cpu and cuda back
/// ends.
///
/// `frames` (int32) receives the frame at which that path emits each label, and `posteriors`
/// (float32) the probability, over all the transcript's paths, that the label is emitted there.
/// Both have the shape of `targets`. Padding, and an utterance with no path, get -1 and 0; the
/// labels of an utterance with NaN get -1 and NaN. Of equally probable paths, the earliest is
/// taken.
void rnnt_align(const RnntInputs& inputs, TensorView frames, TensorView posteriors,
                const AlignOptions& options = {}, const Context& context = {});

}  // namespace wavetile
