#include <cmath>

#include "aclnn_optimized_transducer.h"
#include "aclnn_optimized_transducer_v2.h"
#include "device.h"
#include "precision.h"
#include "utterances.h"

namespace wavetile::test {
namespace {

constexpr double loss_bound = 1e-5;
constexpr double gradient_bound = 3e-4;

/// aclnn takes int32 labels only.
struct Batch : Utterances {
  Batch(Index frames, Index labels, Index classes, DType dtype = DType::float32,
        Layout layout = Layout::row_major)
      : Utterances(frames, labels, classes, dtype, layout) {
    targets = Tensor::of(DType::int32, targets.view().shape(), targets.values());
    grad = Tensor::random(dtype, logits.view().shape(), 7, 8);
  }
};

Call transducer(const aclTensor* logits, const aclTensor* targets, const aclTensor* frames,
                const aclTensor* labels, const aclTensor* scale, const aclTensor* loss,
                const aclTensor* grad, int64_t blank = 0) {
  return {aclnnOptimizedTransducerGetWorkspaceSize,
          aclnnOptimizedTransducer,
          logits,
          targets,
          frames,
          labels,
          scale,
          blank,
          -1.0,
          true,
          0.0,
          0.0,
          false,
          loss,
          grad};
}

void run(const Batch& batch, const aclTensor* scale = nullptr, bool with_grad = true) {
  const OnDevice loss(batch.costs);
  const OnDevice grad(batch.grad);
  transducer(OnDevice(batch.logits), OnDevice(batch.targets), OnDevice(batch.logit_lengths),
             OnDevice(batch.target_lengths), scale, loss,
             with_grad ? static_cast<aclTensor*>(grad) : nullptr)
      .run();
  loss.fetch();
  grad.fetch();
}

struct Results {
  /// An utterance whose scale is NaN is NaN throughout.
  explicit Results(const Batch& batch, const std::vector<double>& scales = {1, 1, 1}) {
    const TensorView& shape = batch.grad.view();
    const auto references = batch.reference_lattices();
    for (Index b = 0; b < 3; ++b) {
      const auto& reference = references[b];
      costs.push_back({std::isnan(scales[b]) ? NAN : reference.cost(),
                       loss_bound * std::max(1.0, reference.cost())});
      for (Index cell = 0; cell < shape.size(1) * shape.size(2); ++cell) {
        for (const double value : reference.gradient(cell / shape.size(2), cell % shape.size(2))) {
          grad.push_back(
              {value * scales[b], gradient_bound + ulp(value * scales[b], shape.dtype()) / 2});
        }
      }
    }
  }

  void expect_in(const Batch& batch) const {
    expect_close(batch.costs, costs);
    expect_close(batch.grad, grad);
  }

  std::vector<Exact> costs;
  std::vector<Exact> grad;
};

TEST(OptimizedTransducer, EveryTypeAndSize) {
  // The last two have a row that outgrows UB, and a lattice of more than one strip.
  const std::array<Index, 3> sizes[] = {
      {1, 0, 1}, {5, 3, 7}, {150, 21, 70}, {2, 1, 60001}, {4, 530, 2}};
  for (const DType dtype : float_types) {
    for (const auto& [frames, labels, classes] : sizes) {
      SCOPED_TRACE(testing::Message()
                   << frames << "," << labels << "," << classes << " " << name_of(dtype));
      const Batch batch(frames, labels, classes, dtype);
      run(batch);
      Results(batch).expect_in(batch);
    }
  }
}

TEST(OptimizedTransducer, TheGradientIsOptionalAndCanBeScaled) {
  const Batch batch(9, 5, 19);
  const std::vector<double> untouched = batch.grad.values();
  run(batch, nullptr, false);
  expect_close(batch.costs, Results(batch).costs);
  EXPECT_EQ(batch.grad.values(), untouched);

  const std::vector<double> scales{0.5, -1, 0};
  run(batch, OnDevice(Tensor::of(DType::float32, {3}, scales)));
  Results(batch, scales).expect_in(batch);
}

TEST(OptimizedTransducer, NonContiguousInputs) {
  const Batch batch(9, 5, 19, DType::float16, Layout::column_major);
  run(batch);
  Results(batch).expect_in(batch);
}

TEST(OptimizedTransducer, ABadLengthOrLabelMakesOnlyItsUtteranceNan) {
  struct Mistake {
    Tensor Batch::*tensor;
    double value;
  };
  for (const auto& [tensor, value] :
       {Mistake{&Batch::logit_lengths, 0}, Mistake{&Batch::logit_lengths, 41},
        Mistake{&Batch::logit_lengths, INT32_MAX}, Mistake{&Batch::target_lengths, -1},
        Mistake{&Batch::target_lengths, 6}, Mistake{&Batch::target_lengths, INT32_MAX},
        Mistake{&Batch::targets, -1}, Mistake{&Batch::targets, 99}}) {
    const Batch batch(40, 5, 99);
    const Results expected(batch, {NAN, 1, 1});
    (batch.*tensor).set(0, value);
    run(batch);
    expected.expect_in(batch);
  }
}

TEST(OptimizedTransducer, PackedLogitsWithARowTooFewOrTooMany) {
  const OnDevice lengths(Tensor::of(DType::int32, {2}, {1, 1}));
  for (const Index rows : {3, 5}) {
    for (const double scale : {1.0, 0.0}) {
      const OnDevice loss(Tensor(DType::float32, {2}));
      const OnDevice grad(Tensor::random(DType::float32, {rows, 2}, 7, 8));
      transducer(OnDevice(Tensor(DType::float32, {rows, 2})),
                 OnDevice(Tensor::of(DType::int32, {2, 1}, {1, 1})), lengths, lengths,
                 OnDevice(Tensor::of(DType::float32, {2}, {1, scale})), loss, grad)
          .run();
      expect_close(loss.fetch(), {{std::log(4), loss_bound}, {NAN, 0}});
      std::vector<Exact> expected;
      for (const double value : {0.5, -0.5, -0.5, 0.5}) expected.push_back({value, gradient_bound});
      expected.resize(2 * rows, {scale == 0 ? 0 : NAN, 0});
      expect_close(grad.fetch(), expected);
    }
  }
}

TEST(OptimizedTransducer, AScaleOfZeroGivesZerosEvenBesideABadLengthOrLabel) {
  for (const auto tensor : {&Batch::logit_lengths, &Batch::targets}) {
    const Batch batch(9, 5, 19, DType::float16);
    Results expected(batch, {0, 1, 1});
    expected.costs[0] = {NAN, 0};
    (batch.*tensor).set(0, -1);
    run(batch, OnDevice(Tensor::of(DType::float32, {3}, {0, 1, 1})));
    expected.expect_in(batch);
  }
}

TEST(OptimizedTransducer, OffsetsPast2To31) {
  // Each utterance is one cell, so only its first row needs values.
  const Dims shape{3, 1 << 11, 1 << 9, 1 << 10};
  const Index row_bytes = shape[3] * 2;
  const Index utterance_bytes = shape[1] * shape[2] * row_bytes;
  void* address = nullptr;
  check(aclrtMalloc(&address, 3 * utterance_bytes, ACL_MEM_MALLOC_HUGE_FIRST));
  const ascend::OwnedMemory memory(address, aclrtFree);
  std::vector<Exact> expected;
  for (const int b : {0, 1, 2}) {
    const Tensor row(DType::float16, {shape[3]});
    row.set(0, b);
    check(aclrtMemcpy(static_cast<char*>(address) + b * utterance_bytes, row_bytes,
                      row.view().data(), row_bytes, ACL_MEMCPY_HOST_TO_DEVICE));
    expected.push_back({std::log(std::exp(b) + 1023) - b, loss_bound});
  }
  const aclTensor* logits =
      aclCreateTensor(shape.begin(), 4, ACL_FLOAT16, contiguous_strides(shape).begin(), 0,
                      ACL_FORMAT_ND, shape.begin(), 4, address);
  const OnDevice loss(Tensor(DType::float32, {3}));
  transducer(logits, OnDevice(Tensor(DType::int32, {3, 1})),
             OnDevice(Tensor::of(DType::int32, {3}, {1, 1, 1})),
             OnDevice(Tensor(DType::int32, {3})), nullptr, loss, nullptr)
      .run();
  aclDestroyTensor(logits);
  expect_close(loss.fetch(), expected);
}

TEST(OptimizedTransducer, AnEmptyBatch) {
  const OnDevice logits(Tensor(DType::float32, {0, 4, 3, 5}));
  const OnDevice lengths(Tensor(DType::int32, {0}));
  EXPECT_NO_THROW(transducer(logits, OnDevice(Tensor(DType::int32, {0, 2})), lengths, lengths,
                             nullptr, OnDevice(Tensor(DType::float32, {0})), logits)
                      .run());
}

TEST(OptimizedTransducer, StatusCodes) {
  const Batch batch(4, 2, 5);
  const OnDevice logits(batch.logits);
  const OnDevice targets(batch.targets);
  const OnDevice lengths(batch.target_lengths);
  const OnDevice loss(batch.costs);
  const auto status = [&](const aclTensor* labels, const aclTensor* costs, int64_t blank = 0) {
    return transducer(logits, labels, lengths, lengths, nullptr, costs, nullptr, blank).status;
  };
  EXPECT_EQ(status(targets, nullptr), null_parameter);
  EXPECT_EQ(status(OnDevice(Tensor(DType::int64, {3, 2})), loss), invalid_parameter);
  EXPECT_PRED1(is_mismatch, status(OnDevice(Tensor(DType::int32, {2, 2})), loss));
  EXPECT_EQ(status(targets, loss, 5), tiling_failed);
  EXPECT_EQ(status(targets, loss, -6), tiling_failed);
}

/// The second version's tensors. The loss is a mean.
struct TrainingStep {
  enum Passes : int64_t { loss_only, loss_and_grad, forward, backward };
  static constexpr int64_t mean = 2;

  Call call(int64_t passes, const aclTensor* kept, const aclTensor* loss_out,
            const aclTensor* grad_out, const aclTensor* lattice_out,
            int64_t reduction = mean) const {
    return {aclnnOptimizedTransducerV2GetWorkspaceSize,
            aclnnOptimizedTransducerV2,
            logits,
            targets,
            frames,
            labels,
            nullptr,
            kept,
            0,
            -1.0,
            true,
            0.0,
            0.0,
            false,
            reduction,
            passes,
            loss_out,
            grad_out,
            lattice_out};
  }

  Batch batch{9, 5, 19};
  OnDevice logits{batch.logits};
  OnDevice targets{batch.targets};
  OnDevice frames{batch.logit_lengths};
  OnDevice labels{batch.target_lengths};
  OnDevice loss{Tensor(DType::float32, {1})};
  OnDevice grad{batch.grad};
  OnDevice lattice{
      Tensor(DType::float32, {3, batch.grad.view().size(1), batch.grad.view().size(2), 4})};
  OnDevice none{Tensor(DType::float32, {0})};
};

TEST(OptimizedTransducerV2, TheBackwardPassNeedsOnlyTheKeptLattice) {
  const TrainingStep step;
  step.call(TrainingStep::forward, nullptr, step.loss, step.none, step.lattice).run();
  step.call(TrainingStep::backward, step.lattice, step.none, step.grad, step.none).run();
  const Results expected(step.batch, {1.0 / 3, 1.0 / 3, 1.0 / 3});
  double mean = 0;
  for (const Exact& cost : expected.costs) mean += cost.value / 3;
  expect_close(step.loss.fetch(), {{mean, loss_bound * mean}});
  expect_close(step.grad.fetch(), expected.grad);
}

TEST(OptimizedTransducerV2, RefusesTensorsThatDoNotGoWithItsPasses) {
  const TrainingStep step;
  const OnDevice short_lattice(Tensor(DType::float32, {3, 1, 1, 4}));
  for (const Call& refused :
       {step.call(TrainingStep::backward, nullptr, step.none, step.grad, step.none),
        step.call(TrainingStep::backward, short_lattice, step.none, step.grad, step.none),
        step.call(TrainingStep::forward, nullptr, step.loss, step.none, short_lattice),
        step.call(TrainingStep::loss_only, nullptr, step.loss, step.grad, step.none),
        step.call(TrainingStep::loss_only, nullptr, step.loss, step.none, step.none, 0),
        step.call(TrainingStep::loss_only, nullptr, step.loss, step.none, step.none, 3),
        step.call(4, nullptr, step.loss, step.none, step.none)}) {
    EXPECT_PRED1(is_mismatch, refused.status);
  }
}

}  // namespace
}  // namespace wavetile::test
