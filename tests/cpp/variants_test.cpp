// lattice_loss and TDT. The Python contracts hold their values to listing every path; these are for
// the C++ calls, and for memory that ends where an unreadable page begins.
#include <cmath>

#include "utterances.h"

namespace wavetile::test {
namespace {

TEST_P(Contract, LatticeLossCountsPaths) {
  if (GetParam() == Backend::ascend_sim) GTEST_SKIP() << "it lacks the operator";
  for (const Layout layout : all_layouts) {
    // Four frames in ones and twos, which is 5 ways; then 2 frames and a label, which is 3.
    const Tensor scores(DType::float32, {2, 4, 2, 3}, layout);
    const Tensor grad = Tensor::random(DType::float32, {2, 4, 2, 3}, 7, 8, layout);
    const Tensor frames = Tensor::of(DType::int32, {2}, {4, 2});
    const Tensor labels = Tensor::of(DType::int64, {2}, {0, 1});
    const Tensor costs(DType::float32, {2}, layout);
    lattice_loss({scores.view(), frames.view(), labels.view()}, costs.view(), grad.view(),
                 {.steps = {{1, 0}, {2, 0}, {0, 1}}}, context());
    EXPECT_NEAR(costs[0], -std::log(5), 1e-6);
    EXPECT_NEAR(costs[1], -std::log(3), 1e-6);
    const std::array first_frame{-0.6, -0.4, 0.0, 0.0, 0.0, 0.0};
    for (Index i = 0; i < 6; ++i) EXPECT_NEAR(grad[i], first_frame.at(i), 1e-6);
    EXPECT_EQ(grad[grad.size() - 1], 0);
  }
}

/// With one duration of 1, TDT's softmax of durations is certain, and it is one symbol a frame.
void expect_one_symbol_a_frame(DType dtype, Layout layout, Index tokens, const Context& context) {
  const Utterances plain(11, 3, tokens, dtype, layout);
  rnnt_loss(plain.inputs(), plain.costs.view(), plain.grad.view(), {.one_sym_per_frame = true},
            context);

  const Utterances tdt(11, 3, tokens + 1, dtype, layout);
  for (Index i = 0; i < plain.logits.size(); ++i) tdt.logits.set(i + i / tokens, plain.logits[i]);
  RnntInputs inputs = plain.inputs();
  inputs.logits = tdt.logits.view();
  const RnntOptions options{.durations = {1}, .sigma = 0.5};
  const Tensor lattice(DType::float32, rnnt_lattice_shape(inputs.logits.shape(), options));
  const Tensor ones = Tensor::of(DType::float32, {3}, {1, 1, 1});
  rnnt_loss_forward(inputs, tdt.costs.view(), lattice.view(), options, context);
  rnnt_loss_backward(inputs, lattice.view(), ones.view(), tdt.grad.view(), options, context);

  for (Index b = 0; b < 3; ++b) {
    EXPECT_NEAR(tdt.costs[b], plain.costs[b] + 0.5 * plain.logit_lengths[b], 1e-4);
  }
  for (Index i = 0; i < tdt.grad.size(); ++i) {
    const double expected = i % (tokens + 1) == tokens ? 0 : plain.grad[i - i / (tokens + 1)];
    ASSERT_NEAR(tdt.grad[i], expected, 1e-6 + ulp(expected, dtype));
  }
}

TEST_P(Contract, TdtInEveryLayout) {
  if (GetParam() == Backend::ascend_sim) GTEST_SKIP() << "it takes no durations";
  for (const DType dtype : float_types) {
    for (const Layout layout : all_layouts) {
      for (const Index tokens : {1, 15, 16, 70})
        expect_one_symbol_a_frame(dtype, layout, tokens, context());
    }
  }
}

}  // namespace
}  // namespace wavetile::test
