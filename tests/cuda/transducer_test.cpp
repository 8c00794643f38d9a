// The loss with its labels and lengths on the GPU, and the shapes that change its launches.
#include <cmath>

#include "cuda/transducer/log_add.cuh"
#include "on_gpu.h"
#include "utterances.h"

namespace wavetile::test {
namespace {

class Transducer : public OnGpu {
 protected:
  void run(const Utterances& batch) {
    move_to(0, {batch.logits, batch.costs, batch.grad});
    rnnt_loss(batch.inputs(), batch.costs.view(), batch.grad.view(), {.blank = 0}, at_once);
  }

  /// Utterances of (T, U) = (2, 1) in `rows` of zeros over 3 classes, with these lengths instead.
  std::vector<double> packed_costs(Index rows, const std::vector<double>& frames,
                                   const std::vector<double>& labels) {
    const Index size = std::ssize(frames);
    const Tensor logits(DType::float32, {rows, 3});
    const Tensor targets = Tensor::random(DType::int32, {size, 1}, 1, 1);
    const Tensor logit_lengths = Tensor::of(DType::int64, {size}, frames);
    const Tensor target_lengths = Tensor::of(DType::int64, {size}, labels);
    const Tensor costs(DType::float32, {size});
    move_to(0, {logits, logit_lengths, target_lengths, costs});
    rnnt_loss({logits.view(), targets.view(), logit_lengths.view(), target_lengths.view()},
              costs.view(), logits.view(), {.blank = 0}, at_once);
    for (Index row = 0; row < rows; ++row) {
      EXPECT_EQ(std::isnan(logits[3 * row]), std::isnan(costs[std::min(row / 4, size - 1)]));
    }
    return costs.values();
  }
};

void expect_nan_only_in_utterance(Index bad, const Utterances& batch, const Utterances& clean) {
  const Index each = batch.grad.size() / 3;
  for (Index b = 0; b < 3; ++b) {
    if (b == bad) {
      EXPECT_TRUE(std::isnan(batch.costs[b]) && std::isnan(batch.grad[b * each]));
      continue;
    }
    EXPECT_EQ(batch.costs[b], clean.costs[b]);
    for (Index i = b * each; i < (b + 1) * each; ++i) ASSERT_EQ(batch.grad[i], clean.grad[i]);
  }
}

void expect_nan_from(std::size_t first_bad, const std::vector<double>& costs) {
  for (std::size_t b = 0; b < costs.size(); ++b) {
    if (b < first_bad) {
      EXPECT_NEAR(costs[b], 2.602690, 1e-5);
    } else {
      EXPECT_TRUE(std::isnan(costs[b])) << b;
    }
  }
}

TEST(LogAdd, IsWithinItsBoundAndTakesMinusInfinity) {
  for (int step = 0; step < 70'000; ++step) {
    const double gap = step / 1000.0;
    ASSERT_NEAR(cuda::log_add(-3 - gap, -3), -3 + std::log1p(std::exp(-gap)), 1e-11);
  }
  EXPECT_EQ(cuda::log_add(2, cuda::impossible), 2);
  EXPECT_EQ(cuda::log_add(cuda::impossible, cuda::impossible), cuda::impossible);
}

TEST_F(Transducer, EachIndexTensorMayBeOnEitherSide) {
  for (unsigned places = 0; places < 8; ++places) {
    const Utterances batch(7, 4, 9, DType::float32, all_layouts.at(places % 3));
    if ((places & 1U) != 0) move_to(0, {batch.targets});
    if ((places & 2U) != 0) move_to(0, {batch.logit_lengths});
    if ((places & 4U) != 0) move_to(0, {batch.target_lengths});
    run(batch);
    expect_reference_results(batch, {1, 1, 1});
  }
}

TEST_F(Transducer, ABadValueOnTheHostIsAnErrorEvenBesideOthersOnTheGpu) {
  const Utterances batch(7, 4, 9);
  move_to(0, {batch.targets, batch.target_lengths});
  batch.logit_lengths.set(1, 8);
  EXPECT_THROW(run(batch), ArgumentError);
}

TEST_F(Transducer, ABadLengthOnTheGpuGivesItsUtteranceNan) {
  const Utterances clean(7, 4, 9);
  run(clean);
  for (Index bad = 0; bad < 3; ++bad) {
    for (const bool is_frames : {true, false}) {
      for (const double length : {is_frames ? 0.0 : -1.0, is_frames ? 8.0 : 5.0, -2e9, 2e9}) {
        const Utterances batch(7, 4, 9);
        move_to(0, {batch.logit_lengths, batch.target_lengths});
        (is_frames ? batch.logit_lengths : batch.target_lengths).set(bad, length);
        run(batch);
        expect_nan_only_in_utterance(bad, batch, clean);
      }
    }
  }
}

TEST_F(Transducer, ABadLabelThatTheHostCannotCheckGivesItsUtteranceNan) {
  const Utterances clean(7, 4, 9);
  run(clean);
  for (const double label : {-1.0, 9.0, 0x1p32 + 1, -0x1p62}) {
    for (const bool labels_are_on_gpu : {true, false}) {
      const Utterances batch(7, 4, 9);
      move_to(0, {labels_are_on_gpu ? batch.targets : batch.target_lengths});
      batch.targets.set(11, label);
      run(batch);
      expect_nan_only_in_utterance(2, batch, clean);
    }
  }
}

TEST_F(Transducer, ABadLengthInPackedLogitsLosesTheLaterUtterancesToo) {
  const std::vector<double> frames(70, 2);
  const std::vector<double> labels(70, 1);
  expect_nan_from(70, packed_costs(280, frames, labels));
  expect_nan_from(69, packed_costs(281, frames, labels));
  expect_nan_from(69, packed_costs(279, frames, labels));
  expect_nan_from(40, packed_costs(160, frames, labels));
  for (const std::size_t bad : {0, 31, 32, 69}) {
    for (const double length : {-1.0, 141.0, 0x1p62}) {
      std::vector<double> wrong_frames = frames;
      std::vector<double> wrong_labels = labels;
      wrong_frames[bad] = wrong_labels[bad] = length;
      expect_nan_from(bad, packed_costs(280, wrong_frames, labels));
      expect_nan_from(bad, packed_costs(280, frames, wrong_labels));
    }
  }
}

TEST_F(Transducer, EveryShapeOfRow) {
  for (const Index classes : {63, 128, 500, 1025, 2052, 4104, 8193, 16392, 40000}) {
    for (const DType dtype : float_types) {
      const Utterances batch(2, 2, classes, dtype);
      run(batch);
      expect_reference_results(batch, {1, 1, 1});
    }
  }
}

TEST_F(Transducer, TranscriptsOfOneStripAndOfSeveral) {
  for (const Index labels : {31, 32, 511, 512, 1100}) {
    const Utterances batch(4, labels, 3);
    run(batch);
    expect_reference_results(batch, {1, 1, 1});
  }
}

TEST_F(Transducer, RowsWithoutAGradientAreNotRead) {
  const Utterances batch(7, 4, 64);
  const Tensor lattice(DType::float32, rnnt_lattice_shape(batch.logits.view().shape()));
  const Tensor upstream = Tensor::of(DType::float32, {3}, {1, 0, 1});
  move_to(0, {batch.logits, batch.costs, batch.grad, lattice, upstream});
  rnnt_loss_forward(batch.inputs(), batch.costs.view(), lattice.view(), {.blank = 0}, at_once);
  // A row that was read would pass this on, even at a weight of zero.
  const Index each = batch.logits.size() / 3;
  for (Index i = each; i < 2 * each; ++i) batch.logits.set(i, NAN);
  rnnt_loss_backward(batch.inputs(), lattice.view(), upstream.view(), batch.grad.view(),
                     {.blank = 0}, at_once);
  for (Index i = each; i < 2 * each; ++i) ASSERT_EQ(batch.grad[i], 0);
}

}  // namespace
}  // namespace wavetile::test
