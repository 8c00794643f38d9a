// The joiner and the aligner on tensors that are on the GPU.
#include <algorithm>
#include <cmath>

#include "core/products.h"
#include "joiner.h"
#include "on_gpu.h"
#include "rationed_memory.h"

namespace wavetile::test {
namespace {

/// Counts the rows that the joiner multiplies.
struct CountedProducts : Products {
  void multiply(const ConstTensorView& a, const ConstTensorView& b, const TensorView& c) override {
    rows += a.size(0);
    const Device gpu{DeviceType::cuda, 0};
    matmul(a.on(gpu), b.on(gpu), std::nullopt, c.on(gpu), {}, {.backend = Backend::cuda});
  }

  Index rows = 0;
};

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

TEST_F(JoinerOnGpu, EachPassWaitsOnceWithFewClassesWhereverTheIndicesAre) {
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
    EXPECT_EQ(host_cuda_waits, 1);
    joint_rnnt_loss_backward(joiner.inputs(), lattice.view(), upstream.view(), joiner.gradients(),
                             {.blank = 0}, on_stream_of(0));
    EXPECT_EQ(host_cuda_waits, 2);
    EXPECT_GE(joiner.grads[2][0], 7);
    wait_for(0);
    expect_reference_results(joiner, {0.5, 2, -1});
  }
}

TEST_F(JoinerOnGpu, ItMultipliesNoPaddingAndWithBoundsFewerCellsWhereverTheLengthsAre) {
  const auto rows_for = [&](unsigned places, std::optional<double> skip_below) {
    const Joiner joiner = Joiner::with_bounds();
    move(joiner, places);
    CountedProducts products;
    host_cuda_waits = 0;
    joint_rnnt_loss(joiner.inputs(), joiner.batch.costs.view(), {},
                    {.blank = 0, .skip_below = skip_below},
                    {.backend = Backend::cuda, .products = &products});
    EXPECT_LE(host_cuda_waits, 4);
    return products.rows;
  };
  constexpr Index real_cells = 16 * 6 + 8 + 6 * 6;
  for (const unsigned places : {0U, 7U}) {
    EXPECT_EQ(rows_for(places, 0), round_up(real_cells, 8));
    EXPECT_LT(rows_for(places, std::nullopt), real_cells);
  }
}

TEST_F(JoinerOnGpu, AnUtteranceWithABadLengthCostsNanAndHasNoGradient) {
  for (Index bad = 0; bad < 3; ++bad) {
    for (const double length : {-1.0, 17.0, 2e9}) {
      const Joiner joiner = length > 0 ? Joiner::with_bounds() : Joiner(9, 4, 11, 13);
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
  for (const Joiner& joiner : {Joiner(9, 4, 11, 13), Joiner::with_bounds()}) {
    move(joiner, 1);
    joiner.batch.targets.set(1, 130);
    run(joiner, at_once);
    const Tensor& gradient = joiner.grads[0];
    EXPECT_TRUE(std::isnan(joiner.batch.costs[0]) && std::isnan(gradient[0]));
    EXPECT_TRUE(std::isfinite(joiner.batch.costs[2] + gradient[gradient.size() / 3 * 2]));
  }
}

TEST_F(JoinerOnGpu, AT4GivesTheSameResultsForBfloat16) {
  const Joiner joiner = Joiner::with_bounds(DType::bfloat16);
  const auto results_on = [&](int device) {
    std::vector<Tensor> outputs = joiner.grads;
    outputs.push_back(joiner.batch.costs);
    for (const Tensor& each : joiner.tensors) move_to(device, {each});
    for (const Tensor& each : outputs) {
      move_to(device, {each});
      for (Index i = 0; i < each.size(); ++i) each.set(i, device);
    }
    run(joiner, at_once);
    std::vector<std::vector<double>> results(outputs.size());
    std::ranges::transform(outputs, results.begin(), &Tensor::values);
    return results;
  };
  EXPECT_EQ(results_on(2), results_on(1));
}

TEST_F(JoinerOnGpu, ItRefusesToBeCaptured) {
  const Joiner joiner(2, 1, 3, 4);
  host_cuda_is_capturing = true;
  const std::string refusal = refusal_of([&] { run(joiner, at_once); });
  host_cuda_is_capturing = false;
  EXPECT_TRUE(refusal.ends_with("a CUDA graph cannot hold it")) << refusal;
}

TEST_F(JoinerOnGpu, RunningOutOfMemoryWritesNothing) {
  const Joiner joiner = Joiner::with_bounds();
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
