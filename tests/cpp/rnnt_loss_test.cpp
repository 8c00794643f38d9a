#include <cmath>

#include "utterances.h"

namespace wavetile::test {
namespace {

TEST_P(Contract, RnntInEveryLayoutAndTail) {
  std::vector<std::array<Index, 3>> sizes{{1, 0, 1}, {1, 20, 3}, {21, 18, 33}, {3, 2, 1100}};
  for (Index classes = 2; classes <= 36; ++classes) {
    sizes.push_back({1 + classes % 7, classes % 11, classes});
  }
  for (const auto& [frames, labels, classes] : sizes) {
    for (const DType dtype : float_types) {
      for (const Layout layout : all_layouts) {
        const Utterances batch(frames, labels, classes, dtype, layout);
        rnnt_loss(batch.inputs(), batch.costs.view(), batch.grad.view(), {.blank = 0}, context());
        expect_reference_results(batch, {1, 1, 1});
      }
    }
  }
}

TEST_P(Contract, RnntWithLogitsThatNeedAShift) {
  const Utterances batch(6, 4, 21);
  for (Index i = 0; i < batch.logits.size(); ++i) {
    batch.logits.set(i, batch.logits[i] + (i / 21 % 2 == 0 ? 200 : -200));
  }
  rnnt_loss(batch.inputs(), batch.costs.view(), batch.grad.view(), {.blank = 0}, context());
  expect_reference_results(batch, {1, 1, 1});
}

TEST_P(Contract, RnntWithEachOption) {
  for (const RnntOptions& options :
       std::vector<RnntOptions>{{.blank = -2},
                                {.clamp = 0.05F},
                                {.fused_log_softmax = false},
                                {.fastemit_lambda = 0.25},
                                {.delay_penalty = 0.125},
                                {.one_sym_per_frame = true},
                                {.fastemit_lambda = 0.25, .durations = {2, 0, 1}, .sigma = 0.05}}) {
    if (GetParam() == Backend::ascend_sim && !options.durations.empty()) continue;
    const Utterances batch(15, 4, 12);
    // The last three classes may be durations, which are not labels.
    for (Index i = 0; i < batch.targets.size(); ++i)
      batch.targets.set(i, std::fmod(batch.targets[i], 9));
    rnnt_loss(batch.inputs(), batch.costs.view(), batch.grad.view(), options, context());
    expect_reference_results(batch, {1, 1, 1}, options);
  }
}

TEST_P(Contract, RnntAsForwardAndBackward) {
  const Utterances batch(9, 5, 19);
  const Tensor lattice(DType::float32, rnnt_lattice_shape(batch.logits.view().shape()));
  const Tensor upstream = Tensor::of(DType::float32, {3}, {0.5, -1, 0});
  rnnt_loss_forward(batch.inputs(), batch.costs.view(), lattice.view(), {.blank = 0}, context());
  rnnt_loss_backward(batch.inputs(), lattice.view(), upstream.view(), batch.grad.view(),
                     {.blank = 0}, context());
  expect_reference_results(batch, {0.5, -1, 0});
}

TEST_P(Contract, RnntMeanOverwritingTheLogits) {
  const Utterances batch(9, 5, 19);
  const Utterances copy(9, 5, 19);
  const Tensor mean(DType::float32, {});
  rnnt_loss(batch.inputs(), batch.costs.view(), std::nullopt, {.blank = 0}, context());
  rnnt_loss(copy.inputs(), mean.view(), copy.logits.view(),
            {.blank = 0, .reduction = Reduction::mean}, context());
  EXPECT_NEAR(mean[0], (batch.costs[0] + batch.costs[1] + batch.costs[2]) / 3, 1e-5);
  for (Index i = 0; i < batch.grad.size(); ++i) batch.grad.set(i, copy.logits[i]);
  expect_reference_results(batch, {1.0 / 3, 1.0 / 3, 1.0 / 3});
}

TEST_P(Contract, RnntOnPackedLogitsWithOneSymbolAFrame) {
  // Of the utterances (T, U) = (4, 2) and (2, 2), the second has no path.
  const Tensor logits(DType::float16, {18, 5});
  const Tensor grad = Tensor::random(DType::float16, {18, 5}, 7, 8);
  const Tensor targets = Tensor::of(DType::int32, {2, 2}, {1, 1, 1, 1});
  const Tensor frames = Tensor::of(DType::int64, {2}, {4, 2});
  const Tensor labels = Tensor::of(DType::int64, {2}, {2, 2});
  const Tensor costs(DType::float32, {2});
  rnnt_loss({logits.view(), targets.view(), frames.view(), labels.view()}, costs.view(),
            grad.view(), {.blank = 0, .one_sym_per_frame = true}, context());
  EXPECT_NEAR(costs[0], 4 * std::log(5) - std::log(3), 1e-5);
  EXPECT_EQ(costs[1], INFINITY);
  EXPECT_NEAR(grad[1], 1.0 / 5 - 2.0 / 3, ulp(0.4, DType::float16));
  for (Index i = Index{12} * 5; i < grad.size(); ++i) EXPECT_EQ(grad[i], 0);
}

TEST_P(Contract, RnntGivesZerosForAnUpstreamGradientOfZeroEvenWithNan) {
  const Utterances batch(4, 2, 21);
  const Tensor lattice(DType::float32, rnnt_lattice_shape(batch.logits.view().shape()));
  const Tensor upstream = Tensor::of(DType::float32, {3}, {0, 1, 1});
  batch.logits.set(20, NAN);
  rnnt_loss_forward(batch.inputs(), batch.costs.view(), lattice.view(), {}, context());
  rnnt_loss_backward(batch.inputs(), lattice.view(), upstream.view(), batch.logits.view(), {},
                     context());
  EXPECT_TRUE(std::isnan(batch.costs[0]));
  for (Index i = 0; i < batch.logits.size() / 3; ++i) ASSERT_EQ(batch.logits[i], 0);
}

TEST_P(Contract, RnntKeepsNanInItsUtterance) {
  const Utterances batch(4, 2, 21);
  batch.logits.set(20, NAN);
  rnnt_loss(batch.inputs(), batch.costs.view(), batch.grad.view(), {.clamp = 0.1F}, context());
  for (Index i = 0; i < batch.grad.size(); ++i) {
    ASSERT_EQ(std::isnan(batch.grad[i]), i < batch.grad.size() / 3);
  }
  EXPECT_TRUE(std::isnan(batch.costs[0]));
  EXPECT_TRUE(std::isfinite(batch.costs[1] + batch.costs[2]));
}

}  // namespace
}  // namespace wavetile::test
