// Streams, devices and memory.
#include <cmath>

#include "core/host_access.h"
#include "cuda/gemm/product.h"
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

TEST_F(Gpu, HopperCanBeGivenTheOlderKernels) {
  const Tensor a = Tensor::random(DType::float16, {8, 8}, 1, 1);
  const Tensor c(DType::float32, {8, 8});
  const auto multiply = [&] { matmul(a.view(), a.view(), std::nullopt, c.view(), {}, at_once); };
  const auto hopper_launches_under = [&](const char* cap) {
    setenv("WAVETILE_MAX_SM", cap, 1);
    const int before = host_cuda_hopper_launches;
    multiply();
    return host_cuda_hopper_launches - before;
  };
  EXPECT_EQ(hopper_launches_under("80"), 0);
  EXPECT_EQ(c[63], 8);
  EXPECT_EQ(refusal_of([&] { hopper_launches_under("70"); }),
            "WAVETILE_MAX_SM is '70'; it must be unset, 80 or 90");
  EXPECT_EQ(hopper_launches_under(""), 1);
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
  move_to(1, {batch.logits, batch.costs});
  for (const bool is_capturing : {true, false}) {
    host_cuda_is_capturing = is_capturing;
    host_cuda_kept_bytes = 0;
    rnnt_loss(batch.inputs(), batch.costs.view(), std::nullopt, {}, at_once);
    EXPECT_EQ(host_cuda_kept_bytes, is_capturing ? 0 : 1U << 30U);
  }
}

TEST_F(Gpu, AnElementOfAProductHasTheSameBitsWhateverTheTileAndTheSplit) {
  constexpr Index depth = 1100;
  const Tensor a = Tensor::random(DType::float32, {1500, depth}, -1, 1);
  const Tensor b = Tensor::random(DType::float32, {depth, 1300}, -1, 1);
  const Tensor bias = Tensor::random(DType::float32, {1300}, -1, 1);
  const auto corner = [&](Index m, Index n) {
    const Tensor c(DType::float32, {m, n});
    matmul(first_along(a.view(), 0, m), first_along(b.view(), 1, n), first_along(bias.view(), 0, n),
           c.view(), {Activation::abs}, at_once);
    std::vector<double> values;
    for (Index i = 0; i < 400; ++i) values.push_back(c[i / 20 * n + i % 20]);
    return values;
  };
  ASSERT_EQ(cuda::plan_float32_product(1500, 1300, depth).splits, 1);
  const std::vector<double> unsplit = corner(1500, 1300);
  EXPECT_EQ(corner(40, 40), unsplit);
  EXPECT_EQ(corner(20, 200), unsplit);
  EXPECT_EQ(corner(200, 20), unsplit);
}

TEST_F(Gpu, AnOldGpuIsRefused) {
  const Tensor x(DType::float32, {3});
  move_to(2, {x});
  EXPECT_EQ(refusal_of([&] { sigmoid_(x.view(), {}, at_once); }),
            "sigmoid_: cuda:2 has compute capability 7.5; backend cuda needs 8.0 or later");
  EXPECT_EQ(current_device(), 0);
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

TEST_F(Gpu, AlignedFactorsNeedNoScratchEvenWhenTransposed) {
  RationedMemory none(0);
  for (const Layout layout : {Layout::row_major, Layout::column_major}) {
    const Tensor a = Tensor::random(DType::bfloat16, {24, 16}, 1, 1, layout);
    const Tensor b = Tensor::random(DType::bfloat16, {16, 8}, 2, 2, layout);
    const Tensor bias = Tensor::random(DType::float32, {8}, 3, 3);
    const Tensor c(DType::float32, {24, 8});
    move_to(0, {a, b, bias, c});
    matmul(a.view(), b.view(), bias.view(), c.view(), {},
           {.backend = Backend::cuda, .allocator = &none});
    EXPECT_EQ(c.values(), std::vector<double>(c.size(), 35));
  }
}

TEST_F(Gpu, AProductTooLargeForOneLaunchIsCut) {
  const Index side = cuda::max_product_side + 8;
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
