#pragma once

#include "tensor.h"

namespace wavetile::test {

/// A padded batch of three, of which the second and third are shorter.
struct Utterances {
  Utterances(Index frames, Index labels, Index classes, DType dtype = DType::float32,
             Layout layout = Layout::row_major)
      : logits(Tensor::random(dtype, {3, frames, labels + 1, classes}, -3, 3, layout)),
        targets(Tensor::random(DType::int64, {3, labels}, 0, static_cast<double>(classes), layout)),
        logit_lengths(DType::int32, {3}),
        target_lengths(DType::int32, {3}),
        costs(DType::float32, {3}, layout),
        grad(Tensor::random(dtype, logits.view().shape(), 7, 8, layout)) {
    for (Index b = 0; b < 3; ++b) {
      logit_lengths.set(b, static_cast<double>(ceil_div(frames, b + 1)));
      target_lengths.set(b, b == 1 ? 0 : static_cast<double>(labels));
    }
  }

  RnntInputs inputs() const {
    return {logits.view(), targets.view(), logit_lengths.view(), target_lengths.view()};
  }

  Tensor logits;
  Tensor targets;
  Tensor logit_lengths;
  Tensor target_lengths;
  Tensor costs;
  Tensor grad;
};

}  // namespace wavetile::test
