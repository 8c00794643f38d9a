#pragma once

#include <cmath>

#include "utterances.h"

namespace wavetile::test {

/// A joiner's inputs and their gradients, over the transcripts of `batch`, whose logits it ignores.
struct Joiner {
  Joiner(Index frames, Index labels, Index features, Index classes, DType dtype = DType::float32,
         Layout layout = Layout::row_major)
      : batch(frames, labels, classes, DType::float32, layout) {
    for (const Dims& shape : {Dims{3, frames, features}, Dims{3, labels + 1, features},
                              Dims{classes, features}, Dims{classes}}) {
      const double size = shape.size() == 2 ? 0.3 : 1;
      tensors.push_back(Tensor::random(dtype, shape, -size, size, layout));
      grads.push_back(Tensor::random(dtype, shape, 7, 8, layout));
    }
  }

  JointInputs inputs() const {
    return {tensors[0].view(),          tensors[1].view(),    tensors[2].view(),
            tensors[3].view(),          batch.targets.view(), batch.logit_lengths.view(),
            batch.target_lengths.view()};
  }
  JointGradients gradients() const {
    return {grads[0].view(), grads[1].view(), grads[2].view(), grads[3].view()};
  }

  /// With tanh, and class 0 as the blank.
  reference::JoinerResults reference_results(const std::array<double, 3>& upstream) const {
    return reference::joint_rnnt_loss({.inputs = {tensors[0].values(), tensors[1].values(),
                                                  tensors[2].values(), tensors[3].values()},
                                       .frames = tensors[0].view().size(1),
                                       .positions = tensors[1].view().size(1),
                                       .features = tensors[0].view().size(2),
                                       .options = {.blank = 0}},
                                      batch.transcripts(), upstream);
  }

  Utterances batch;
  /// encoder_out, predictor_out, weight and bias.
  std::vector<Tensor> tensors;
  std::vector<Tensor> grads;
};

/// `operand_error` is relative, and is for a back end that rounds the products' operands.
inline void expect_reference_results(const Joiner& joiner, const std::array<double, 3>& upstream,
                                     double operand_error = 0) {
  const reference::JoinerResults results = joiner.reference_results(upstream);
  for (Index b = 0; b < 3; ++b) {
    const double cost = results.costs[b];
    EXPECT_NEAR(joiner.batch.costs[b], cost, std::max(1e-5, (1e-6 + operand_error) * cost));
  }
  for (Index input = 0; input < 4; ++input) {
    const Tensor& actual = joiner.grads[input];
    const std::vector<double>& exact = results.gradients.at(input);
    double largest = 0;
    for (const double value : exact) largest = std::max(largest, std::abs(value));
    for (Index i = 0; i < actual.size(); ++i) {
      ASSERT_NEAR(actual[i], exact[i],
                  (1e-4 + operand_error) * largest + ulp(exact[i], actual.view().dtype()) / 2);
    }
  }
}

}  // namespace wavetile::test
