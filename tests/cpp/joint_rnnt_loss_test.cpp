#include "joiner.h"

namespace wavetile::test {
namespace {

TEST_P(Contract, JoinerInEveryLayoutAndTail) {
  if (GetParam() == Backend::ascend_sim) GTEST_SKIP() << "it lacks the operator";
  // Frames, labels, features and classes. The last have two slices in each product.
  const std::vector<std::array<Index, 4>> sizes{{1, 0, 1, 2},    {2, 3, 0, 5},   {5, 2, 17, 33},
                                                {25, 17, 7, 15}, {3, 4, 66, 67}, {2, 1, 389, 3},
                                                {2, 1, 3, 389}};
  for (const auto& [frames, labels, features, classes] : sizes) {
    for (const DType dtype : float_types) {
      for (const Layout layout : all_layouts) {
        const Joiner joiner(frames, labels, features, classes, dtype, layout);
        joint_rnnt_loss(joiner.inputs(), joiner.batch.costs.view(), joiner.gradients(),
                        {.blank = 0}, context());
        // Elsewhere the operands are rounded to 16 bits, and Python's tests judge the error.
        const bool is_exact = dtype == DType::float32 || GetParam() == Backend::cpu;
        expect_reference_results(joiner, {1, 1, 1}, is_exact ? 0 : 4 * ulp(1, dtype));
      }
    }
  }
}

TEST_P(Contract, JoinerAsForwardAndBackwardInSeveralRounds) {
  if (GetParam() == Backend::ascend_sim) GTEST_SKIP() << "it lacks the operator";
  const Joiner joiner(70, 30, 19, 9);
  const Tensor lattice(DType::float32, joint_lattice_shape(joiner.inputs()));
  const Tensor upstream = Tensor::of(DType::float32, {3}, {0.5, 0, -1});
  const JointOptions options{.blank = 0, .skip_below = 0};
  joint_rnnt_loss_forward(joiner.inputs(), joiner.batch.costs.view(), lattice.view(), options,
                          context());
  for (const int threads : {1, 3}) {
    joint_rnnt_loss_backward(joiner.inputs(), lattice.view(), upstream.view(), joiner.gradients(),
                             options, {.backend = GetParam(), .num_threads = threads});
    expect_reference_results(joiner, {0.5, 0, -1});
  }
}

TEST_P(Contract, BoundedJoinerAndItsAlignerInEveryLayout) {
  if (GetParam() == Backend::ascend_sim) GTEST_SKIP() << "it lacks the operator";
  for (const Layout layout : all_layouts) {
    const Joiner joiner = Joiner::with_bounds(DType::float32, layout);
    joint_rnnt_loss(joiner.inputs(), joiner.batch.costs.view(), joiner.gradients(), {.blank = 0},
                    context());
    expect_reference_results(joiner, {1, 1, 1});

    const AlignmentTensors found(joiner, layout);
    joint_rnnt_align(joiner.inputs(), found.views(), {.blank = 0}, context());
    const reference::Lattice first =
        reference::lattice_of(joiner.for_reference(), 0, joiner.batch.transcripts()[0]);
    EXPECT_NEAR(found.costs[0], first.cost(), 1e-6 * first.cost());
    const std::vector<double> starts = found.starts.values();
    EXPECT_NEAR(first.viterbi(std::span(starts).first(5)), first.viterbi(), 1e-4);
    for (Index u = 0; u < 5; ++u) {
      const auto t = static_cast<Index>(starts[u]);
      EXPECT_EQ(found.ends[u], t + 1);
      EXPECT_NEAR(found.log_probs[u], first.label_log_prob(t, u), 1e-4);
      EXPECT_NEAR(found.posteriors[u], first.label_posterior(t, u), 1e-5);
    }
  }
}

TEST_P(Contract, AlignerFindsAPlantedPathInEveryLayout) {
  if (GetParam() == Backend::ascend_sim) GTEST_SKIP() << "it lacks the operator";
  constexpr Index labels = 3;
  constexpr std::array<Index, labels> planted{1, 1, 3};
  for (const Layout layout : all_layouts) {
    const Utterances batch(12, labels, 21, DType::float16, layout);
    for (const Index b : {0, 2}) {
      for (Index u = 0; u < labels; ++u) {
        batch.targets.set(b * labels + u, 5);
        batch.logits.set(((b * 12 + planted.at(u)) * (labels + 1) + u) * 21 + 5, 60);
      }
    }
    for (Index blank = 0; blank < batch.logits.size(); blank += 21) batch.logits.set(blank, 30);
    const Tensor frames(DType::int32, {3, labels}, layout);
    const Tensor posteriors(DType::float32, {3, labels}, layout);
    rnnt_align(batch.inputs(), frames.view(), posteriors.view(), {.blank = 0}, context());
    EXPECT_EQ(frames.values(), (std::vector<double>{1, 1, 3, -1, -1, -1, 1, 1, 3}));
    EXPECT_EQ(posteriors.values(), (std::vector<double>{1, 1, 1, 0, 0, 0, 1, 1, 1}));
  }
}

}  // namespace
}  // namespace wavetile::test
