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

  /// Has enough classes for the bounds to be used, and a blank that is so likely that they are of
  /// use. Each label is far likelier in some frames than in others.
  static Joiner with_bounds(DType dtype = DType::float32, Layout layout = Layout::row_major) {
    Joiner joiner(16, 5, 9, 130, dtype, layout);
    const Tensor& weight = joiner.tensors[2];
    for (Index i = 0; i < weight.size(); ++i) weight.set(i, 16 * weight[i]);
    joiner.tensors[3].set(0, 24);
    return joiner;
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
  reference::Joiner for_reference() const {
    return {.inputs = {tensors[0].values(), tensors[1].values(), tensors[2].values(),
                       tensors[3].values()},
            .frames = tensors[0].view().size(1),
            .positions = tensors[1].view().size(1),
            .features = tensors[0].view().size(2),
            .options = {.blank = 0}};
  }
  reference::JoinerResults reference_results(const std::array<double, 3>& upstream) const {
    return reference::joint_rnnt_loss(for_reference(), batch.transcripts(), upstream);
  }

  Utterances batch;
  /// encoder_out, predictor_out, weight and bias.
  std::vector<Tensor> tensors;
  std::vector<Tensor> grads;
};

/// Room for `joint_rnnt_align`'s results.
struct AlignmentTensors {
  explicit AlignmentTensors(const Joiner& joiner, Layout layout = Layout::row_major)
      : starts(DType::int32, joiner.batch.targets.view().shape(), layout),
        ends(DType::int32, starts.view().shape(), layout),
        log_probs(DType::float32, starts.view().shape(), layout),
        posteriors(DType::float32, starts.view().shape(), layout),
        costs(DType::float32, {3}, layout) {}

  Alignment views() const {
    return {starts.view(), ends.view(), log_probs.view(), posteriors.view(), costs.view()};
  }

  Tensor starts;
  Tensor ends;
  Tensor log_probs;
  Tensor posteriors;
  Tensor costs;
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
