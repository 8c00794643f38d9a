// The joiner and the aligner on tensors that are on the GPU.
#include <cmath>

#include "joiner.h"
#include "on_gpu.h"
#include "rationed_memory.h"

namespace wavetile::test {
namespace {

class JoinerOnGpu : public OnGpu {
 protected:
  /// Each bit of `places` moves one of the index tensors too.
  void move(const Joiner& joiner, unsigned places) {
    for (const Tensor& each : joiner.tensors) move_to(0, {each});
    for (const Tensor& each : joiner.grads) move_to(0, {each});
    move_to(0, {joiner.batch.costs});
    if ((places & 1U) != 0) move_to(0, {joiner.batch.targets});
    if ((places & 2U) != 0) move_to(0, {joiner.batch.logit_lengths});
    if ((places & 4U) != 0) move_to(0, {joiner.batch.target_lengths});
  }

  static void run(const Joiner& joiner, const Context& context) {
    joint_rnnt_loss(joiner.inputs(), joiner.batch.costs.view(), joiner.gradients(), {.blank = 0},
                    context);
  }
};

TEST_F(JoinerOnGpu, AStepWaitsOnceWhereverTheIndicesAre) {
  for (unsigned places = 0; places < 8; ++places) {
    const Joiner joiner(9, 4, 11, 13);
    const Tensor lattice =
        Tensor::random(DType::float32, joint_lattice_shape(joiner.inputs()), 7, 8);
    const Tensor upstream = Tensor::of(DType::float32, {3}, {0.5, 2, -1});
    move(joiner, places);
    move_to(0, {lattice, upstream});
    host_cuda_waits = 0;
    joint_rnnt_loss_forward(joiner.inputs(), joiner.batch.costs.view(), lattice.view(),
                            {.blank = 0}, on_stream_of(0));
    EXPECT_EQ(host_cuda_waits, 0);
    joint_rnnt_loss_backward(joiner.inputs(), lattice.view(), upstream.view(), joiner.gradients(),
                             {.blank = 0}, on_stream_of(0));
    EXPECT_EQ(host_cuda_waits, 1);
    EXPECT_GE(joiner.grads[2][0], 7);
    wait_for(0);
    expect_reference_results(joiner, {0.5, 2, -1});
    EXPECT_EQ(lattice[lattice.size() - 1], 0);
  }
}

TEST_F(JoinerOnGpu, AnUtteranceWithABadLengthCostsNanAndHasNoGradient) {
  for (Index bad = 0; bad < 3; ++bad) {
    for (const double length : {-1.0, 10.0, 2e9}) {
      const Joiner joiner(9, 4, 11, 13);
      move(joiner, 7);
      const Tensor& lengths = bad == 1 ? joiner.batch.target_lengths : joiner.batch.logit_lengths;
      const double good = lengths[bad];
      lengths.set(bad, length);
      run(joiner, at_once);
      EXPECT_TRUE(std::isnan(joiner.batch.costs[bad]));

      lengths.set(bad, good);
      std::array<double, 3> upstream{1, 1, 1};
      upstream.at(bad) = 0;
      joiner.batch.costs.set(bad, joiner.reference_results(upstream).costs[bad]);
      expect_reference_results(joiner, upstream);
    }
  }
}

TEST_F(JoinerOnGpu, ABadLabelGivesItsUtteranceNan) {
  const Joiner joiner(9, 4, 11, 13);
  move(joiner, 1);
  joiner.batch.targets.set(1, 13);
  run(joiner, at_once);
  EXPECT_TRUE(std::isnan(joiner.batch.costs[0]) && std::isnan(joiner.grads[0][0]));
  EXPECT_TRUE(std::isfinite(joiner.batch.costs[2] + joiner.grads[0][Index{2} * 9 * 11]));
}

TEST_F(JoinerOnGpu, ItRefusesToBeCaptured) {
  const Joiner joiner(2, 1, 3, 4);
  host_cuda_is_capturing = true;
  const std::string refusal = refusal_of([&] { run(joiner, at_once); });
  host_cuda_is_capturing = false;
  EXPECT_TRUE(refusal.ends_with("a CUDA graph cannot hold it")) << refusal;
}

TEST_F(JoinerOnGpu, RunningOutOfMemoryWritesNothing) {
  const Joiner joiner(9, 4, 11, 13);
  move(joiner, 0);
  for (int ration = 0;; ++ration) {
    RationedMemory allocator(ration);
    try {
      run(joiner, {.backend = Backend::cuda, .allocator = &allocator});
      break;
    } catch (const std::bad_alloc&) {
      EXPECT_EQ(allocator.outstanding, 0);
      ASSERT_EQ(joiner.batch.costs[0], 0);
      for (const Tensor& gradient : joiner.grads) ASSERT_GE(gradient[0], 7);
    }
  }
  expect_reference_results(joiner, {1, 1, 1});
}

TEST_F(JoinerOnGpu, TheAlignerDoesNotWaitAndMarksABadUtterance) {
  const Utterances batch(9, 4, 7);
  const Tensor expected_frames(DType::int32, {3, 4});
  const Tensor frames(DType::int32, {3, 4});
  const Tensor posteriors(DType::float32, {3, 4});
  rnnt_align(batch.inputs(), expected_frames.view(), posteriors.view());
  move_to(0, {batch.logits, batch.targets, batch.logit_lengths, frames, posteriors});
  batch.logit_lengths.set(0, 10);
  host_cuda_waits = 0;
  rnnt_align(batch.inputs(), frames.view(), posteriors.view(), {}, on_stream_of(0));
  EXPECT_EQ(host_cuda_waits, 0);
  wait_for(0);
  for (Index i = 0; i < frames.size(); ++i) {
    EXPECT_EQ(frames[i], i < 4 ? -1 : expected_frames[i]);
    EXPECT_EQ(std::isnan(posteriors[i]), i < 4);
  }
}

}  // namespace
}  // namespace wavetile::test
