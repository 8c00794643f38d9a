#pragma once

#include "transducer/dropout.h"
#include "wavetile/joint_rnnt_loss.h"
#include "wavetile/matmul.h"

namespace wavetile::transducer {

/// The joiner's inputs, from which the logits are computed. They are as in JointInputs and
/// JointOptions.
struct Joiner {
  ConstTensorView encoder_out;
  ConstTensorView predictor_out;
  ConstTensorView weight;
  std::optional<ConstTensorView> bias;
  Activation activation;
  float alpha;
  Dropout dropout;
};

inline bool wants_any(const JointGradients& gradients) {
  return gradients.encoder_out || gradients.predictor_out || gradients.weight || gradients.bias;
}

}  // namespace wavetile::transducer
