// Streams, devices and memory.
#include <cmath>

#include "cuda/plan.h"
#include "on_gpu.h"
#include "rationed_memory.h"
#include "utterances.h"

namespace wavetile::test {
namespace {

using Gpu = OnGpu;

int current_device() {
  int device = -1;
  cudaGetDevice(&device);
  return device;
}

TEST_F(Gpu, TheLossFollowsEarlierWorkOnItsStreamAndDoesNotWait) {
  const Utterances expected(9, 400, 7);
  rnnt_loss(expected.inputs(), expected.costs.view(), expected.grad.view(), {}, at_once);

  const Utterances batch(9, 400, 7);
  const Tensor logits(DType::float32, batch.logits.view().shape());
  move_to(1, {logits, batch.costs, batch.grad});
  cudaSetDevice(1);
  queue_work(host_cuda_stream(1), [&] {
    for (Index i = 0; i < logits.size(); ++i) logits.set(i, batch.logits[i]);
  });
  cudaSetDevice(0);

  RnntInputs inputs = batch.inputs();
  inputs.logits = logits.view();
  rnnt_loss(inputs, batch.costs.view(), batch.grad.view(), {}, on_stream_of(1));
  EXPECT_EQ(current_device(), 0);
  EXPECT_EQ(logits[0], 0);
  EXPECT_EQ(batch.costs[0], 0);
  // The caller may reuse what it holds on the host as soon as the call returns.
  batch.logit_lengths.set(0, 1);
  for (Index i = 0; i < batch.targets.size(); ++i) batch.targets.set(i, 0);

  wait_for(1);
  EXPECT_EQ(batch.costs.values(), expected.costs.values());
  EXPECT_EQ(batch.grad.values(), expected.grad.values());
}

TEST_F(Gpu, TheOtherOperatorsQueueInOrderOnTheirTensorsGpu) {
  for (const int device : {0, 1}) {
    for (const DType dtype : float_types) {
      const Tensor x(dtype, {3, 3});
      const Tensor c(DType::float32, {3, 3});
      move_to(device, {x, c});
      sigmoid_(x.view(), {}, on_stream_of(device));
      matmul(x.view(), x.view(), std::nullopt, c.view(), {}, on_stream_of(device));
      asin_grad(c.view(), c.view(), c.view(), on_stream_of(device));
      EXPECT_EQ(x[8] + c[8], 0);
      EXPECT_EQ(current_device(), 0);
      wait_for(device);
      EXPECT_NEAR(c[8], 0.75 / std::sqrt(1 - 0.75 * 0.75), 1e-6);
    }
  }
}

TEST_F(Gpu, AFailedLaunchIsReportedAndLeavesTheCurrentDevice) {
  const Tensor x(DType::float32, {3});
  move_to(1, {x});
  EXPECT_THROW(sigmoid_(x.view(), {}, on_stream_of(0)), std::runtime_error);
  EXPECT_EQ(current_device(), 0);
}

TEST_F(Gpu, TensorsInDifferentPlacesAreRefused) {
  const Utterances batch(3, 2, 5);
  const auto loss = [&] {
    rnnt_loss(batch.inputs(), batch.costs.view(), std::nullopt, {}, at_once);
  };
  move_to(0, {batch.logits});
  EXPECT_EQ(refusal_of(loss), "rnnt_loss: costs is on the host; it must be on cuda:0, like logits");
  move_to(0, {batch.costs});
  move_to(1, {batch.targets});
  EXPECT_EQ(refusal_of(loss), "rnnt_loss: targets is on cuda:1; it must be on cuda:0, like logits");
}

TEST_F(Gpu, AViewThatNamesItsDeviceIsBelieved) {
  const Tensor x(DType::float32, {3});
  const TensorView on_gpu = x.view().on({DeviceType::cuda, 1});
  sigmoid_(on_gpu, {}, on_stream_of(1));
  EXPECT_EQ(x[0], 0);  // Had it been copied from the host, the call would have waited.
  wait_for(1);
  EXPECT_EQ(x[0], 0.5);
  EXPECT_EQ(refusal_of([&] { sigmoid_(on_gpu); }),
            "sigmoid_: x is in a GPU's memory; backend cpu needs it on the CPU");
}

TEST_F(Gpu, AnErrorThatOtherCodeLeftIsNotTakenForOurs) {
  const Tensor a = Tensor::random(DType::float16, {8, 8}, 1, 1);
  const Tensor c(DType::float32, {8, 8});
  host_cuda_last_error = cudaErrorInvalidConfiguration;
  matmul(a.view(), a.view(), std::nullopt, c.view(), {}, at_once);
  EXPECT_EQ(c[63], 8);
}

TEST_F(Gpu, ThePoolKeepsItsMemoryButAGraphHasItsOwn) {
  const Utterances batch(3, 2, 5);
  move_to(1, {batch.logits, batch.costs, batch.targets, batch.logit_lengths, batch.target_lengths});
  for (const bool is_capturing : {true, false}) {
    host_cuda_is_capturing = is_capturing;
    host_cuda_kept_bytes = 0;
    rnnt_loss(batch.inputs(), batch.costs.view(), std::nullopt, {}, at_once);
    EXPECT_EQ(host_cuda_kept_bytes, is_capturing ? 0 : 1U << 30U);
  }
}

TEST_F(Gpu, AGraphCannotHoldWhatIsOnTheHost) {
  const Utterances batch(3, 2, 5);
  const Tensor frames(DType::int32, batch.targets.view().shape());
  const Tensor posteriors(DType::float32, frames.view().shape());
  const auto captured = [](const auto& call) {
    host_cuda_is_capturing = true;
    std::string refusal = refusal_of(call);
    host_cuda_is_capturing = false;
    return refusal;
  };
  const auto loss = [&] { rnnt_loss(batch.inputs(), batch.costs.view(), {}, {}, at_once); };
  const auto align = [&] {
    rnnt_align(batch.inputs(), frames.view(), posteriors.view(), {}, at_once);
  };
  EXPECT_EQ(captured(loss),
            "rnnt_loss: its tensors are on the host, so a CUDA graph cannot hold it");
  move_to(0, {batch.logits, batch.costs, frames, posteriors});
  for (const auto& [name, tensor] : {std::pair{"targets", batch.targets},
                                     {"logit_lengths", batch.logit_lengths},
                                     {"target_lengths", batch.target_lengths}}) {
    const std::string reason = std::string(": ") + name + " is on the host, and every replay";
    EXPECT_TRUE(captured(loss).starts_with("rnnt_loss" + reason)) << captured(loss);
    EXPECT_TRUE(captured(align).starts_with("rnnt_align" + reason)) << captured(align);
    move_to(0, {tensor});
  }
}

TEST_F(Gpu, OneThatCannotRunOurKernelsIsRefusedWithTheReason) {
  const auto refusal_on = [&](int device) {
    const Tensor x(DType::float32, {3});
    move_to(device, {x});
    return refusal_of([&] { sigmoid_(x.view(), {}, at_once); });
  };
  EXPECT_EQ(refusal_on(3),
            "sigmoid_: cuda:3 has compute capability 7.0; backend cuda needs 7.5 or later");
  EXPECT_TRUE(refusal_on(4).starts_with(
      "sigmoid_: cuda:4 has compute capability 12.0, and cannot load the kernels"));
  host_cuda_driver_version = 12040;
  const std::string old_driver = refusal_on(0);
  host_cuda_driver_version = CUDART_VERSION;
  EXPECT_TRUE(old_driver.starts_with(
      "sigmoid_: backend cuda was built with CUDA 13.0, and the NVIDIA driver runs at most CUDA "
      "12.4; update"));
  EXPECT_EQ(current_device(), 0);
}

TEST_F(Gpu, AT4MultipliesBfloat16AsFloat32) {
  for (const Layout layout : all_layouts) {
    for (const Index m : {1, 5}) {
      const Tensor a = Tensor::random(DType::bfloat16, {m, 7}, -1, 1, layout);
      const Tensor b = Tensor::random(DType::bfloat16, {7, 6 - m}, -1, 1, layout);
      const auto product_on = [&](int device) {
        const Tensor c(DType::float32, {m, 6 - m});
        move_to(device, {a, b, c});
        matmul(a.view(), b.view(), std::nullopt, c.view(), {}, at_once);
        return c.values();
      };
      EXPECT_EQ(product_on(2), product_on(1));
    }
  }
}

TEST_F(Gpu, ScratchIsTheCallersAndRunningOutWritesNothing) {
  const Utterances batch(40, 20, 5);
  move_to(0, {batch.logits, batch.costs, batch.grad});
  const std::vector<double> before = batch.grad.values();
  for (int ration = 0;; ++ration) {
    // The stream goes on using memory after it is given back.
    std::pmr::monotonic_buffer_resource never_freed;
    RationedMemory allocator(ration, &never_freed);
    Context context = on_stream_of(0);
    context.allocator = &allocator;
    bool ran_out = false;
    try {
      rnnt_loss(batch.inputs(), batch.costs.view(), batch.grad.view(), {}, context);
    } catch (const std::bad_alloc&) {
      ran_out = true;
    }
    EXPECT_EQ(host_cuda_pool_blocks(), 0);
    wait_for(0);
    EXPECT_EQ(allocator.outstanding, 0);
    ASSERT_EQ(batch.grad.values() == before && batch.costs[0] == 0, ran_out);
    if (ran_out) continue;
    EXPECT_GT(ration, 0);
    EXPECT_LE(allocator.peak, 49 * batch.logits.size() / 5);
    break;
  }
}

TEST_F(Gpu, AFloat32ResultNeedsNoScratchEvenOfTransposedFactors) {
  RationedMemory none(0);
  for (const Layout layout : {Layout::row_major, Layout::column_major}) {
    const Tensor a = Tensor::random(DType::bfloat16, {23, 16}, 1, 1, layout);
    const Tensor b = Tensor::random(DType::bfloat16, {16, 8}, 2, 2, layout);
    const Tensor bias = Tensor::random(DType::bfloat16, {8}, 3, 3);
    const Tensor c(DType::float32, {23, 8});
    move_to(0, {a, b, bias, c});
    matmul(a.view(), b.view(), bias.view(), c.view(), {},
           {.backend = Backend::cuda, .allocator = &none});
    EXPECT_EQ(c.values(), std::vector<double>(c.size(), 35));
  }
}

TEST_F(Gpu, ALargeProductIsTakenInPieces) {
  const Index side = cuda::max_piece_side + 8;
  host_cuda_products = 0;
  const Tensor ones = Tensor::random(DType::bfloat16, {8, 8}, 1, 1);
  const Tensor factor(DType::bfloat16, {side * 8});
  const Tensor bias(DType::float32, {side});
  const Tensor c(DType::float32, {side * 8});
  move_to(0, {ones, factor, bias, c});
  factor.set(factor.size() - 1, 3);
  bias.set(side - 1, 2);
  void* const data = factor.view().data();

  matmul({ones.view().data(), DType::bfloat16, {1, 8}}, {data, DType::bfloat16, {8, side}},
         bias.view(), {c.view().data(), DType::float32, {1, side}}, {}, at_once);
  EXPECT_EQ(c[side - 2], 0);
  EXPECT_EQ(c[side - 1], 5);
  matmul({data, DType::bfloat16, {side, 8}}, ones.view(), std::nullopt,
         {c.view().data(), DType::float32, {side, 8}}, {}, at_once);
  EXPECT_EQ(c[c.size() - 9], 0);
  EXPECT_EQ(c[c.size() - 1], 3);
  EXPECT_EQ(host_cuda_products, 4);
}

TEST_F(Gpu, ASparseViewOnTheHostIsCopiedWithoutItsGaps) {
  const Tensor buffer(DType::float32, {3, 4'000'000});
  RationedMemory allocator(1);
  sigmoid_({buffer.view().data(), DType::float32, {3}, {4'000'000}}, {},
           {.backend = Backend::cuda, .allocator = &allocator});
  EXPECT_LT(allocator.peak, 32);
  EXPECT_EQ(buffer[8'000'000], 0.5);
  EXPECT_EQ(buffer[1], 0);
}

}  // namespace
}  // namespace wavetile::test
