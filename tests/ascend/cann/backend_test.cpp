// Backend::ascend from C++, on the stand-in for CANN.
#include <dlfcn.h>

#include "stand_in.h"
#include "utterances.h"

namespace wavetile::test {
namespace {

template <class Function>
Function* from_cann(const char* name) {
  return reinterpret_cast<Function*>(dlsym(dlopen("libascendcl.so", RTLD_NOW), name));
}

class OnNpu : public testing::Test, public std::pmr::memory_resource {
 protected:
  /// A copy of a row-major tensor, which the host can read too.
  static TensorView on_npu(const Tensor& host) {
    const TensorView view = host.view();
    return {copy_of(view.data(), host.size() * size_of(view.dtype())), view.dtype(), view.shape()};
  }
  static float first_of(const TensorView& view) { return *static_cast<const float*>(view.data()); }

  StandInRecord& record_ = *from_cann<StandInRecord*()>("stand_in_record")() = {};
  Context context_{.backend = Backend::ascend, .stream = this, .allocator = this};

 private:
  static void* copy_of(const void* data, std::size_t bytes) {
    return from_cann<void*(const void*, std::size_t)>("stand_in_allocate")(data, bytes);
  }
  void* do_allocate(std::size_t bytes, std::size_t /*alignment*/) override {
    return copy_of(std::vector<char>(bytes).data(), bytes);
  }
  void do_deallocate(void* data, std::size_t /*bytes*/, std::size_t /*alignment*/) override {
    from_cann<int(void*)>("aclrtFree")(data);
  }
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }
};

TEST_F(OnNpu, ACallRunsOnItsTensorsDeviceAndRestoresTheCurrentOne) {
  EXPECT_EQ(info().backends.back(), Backend::ascend);
  const TensorView x = on_npu(Tensor(DType::float32, {3}));
  from_cann<int(int)>("aclrtSetDevice")(1);
  sigmoid_(x, {}, context_);
  EXPECT_EQ(first_of(x), 0.5);
  EXPECT_EQ(record_.stream, context_.stream);
  EXPECT_EQ(record_.device, 0);
  int current = 0;
  from_cann<int(int*)>("aclrtGetDevice")(&current);
  EXPECT_EQ(current, 1);
}

TEST_F(OnNpu, OnlyHostIndicesOrMemoryOfItsOwnMakeTheLossWait) {
  const Utterances batch(7, 4, 9);
  rnnt_loss(batch.inputs(), batch.costs.view(), std::nullopt, {.blank = 0});
  const TensorView costs = on_npu(Tensor(DType::float32, {3}));
  RnntInputs inputs{on_npu(batch.logits),
                    on_npu(Tensor::of(DType::int32, {3, 4}, batch.targets.values())),
                    on_npu(batch.logit_lengths), on_npu(batch.target_lengths)};
  const auto waits = [&](const Context& context) {
    record_.waits = 0;
    *static_cast<float*>(costs.data()) = 0;
    rnnt_loss(inputs, costs, std::nullopt, {.blank = 0}, context);
    EXPECT_NEAR(first_of(costs), batch.costs[0], 1e-5 * batch.costs[0]);
    return record_.waits > 0;
  };
  EXPECT_FALSE(waits(context_));
  EXPECT_TRUE(waits({.backend = Backend::ascend}));
  inputs.targets = batch.targets.view();
  EXPECT_TRUE(waits(context_));
  inputs.targets = on_npu(batch.targets);
  EXPECT_EQ(refusal_of([&] { waits(context_); }),
            "rnnt_loss: targets has dtype int64; on an NPU it must be int32");
}

TEST_F(OnNpu, AGraphCapturesOnlyACallThatStaysOnTheStream) {
  const Utterances batch(7, 4, 9);
  const TensorView costs = on_npu(Tensor(DType::float32, {3}));
  const RnntInputs inputs{on_npu(batch.logits),
                          on_npu(Tensor::of(DType::int32, {3, 4}, batch.targets.values())),
                          on_npu(batch.logit_lengths), on_npu(batch.target_lengths)};
  const auto refusal = [&](const RnntInputs& given, const Context& context) {
    return refusal_of([&] { rnnt_loss(given, costs, std::nullopt, {.blank = 0}, context); });
  };
  record_.is_capturing = true;
  const std::string start = ": the stream is capturing a graph, which cannot hold this call: ";
  RnntInputs host_labels = inputs;
  host_labels.targets = batch.targets.view();
  EXPECT_EQ(refusal(host_labels, context_),
            "rnnt_loss" + start +
                "targets is on the host, so every replay would reuse its present values");
  RnntInputs host_lengths = inputs;
  host_lengths.target_lengths = batch.target_lengths.view();
  EXPECT_TRUE(refusal(host_lengths, context_).starts_with("rnnt_loss" + start + "target_lengths"));
  EXPECT_TRUE(refusal(inputs, {.backend = Backend::ascend, .stream = this})
                  .starts_with("rnnt_loss" + start + "with no allocator"));
  const TensorView a = on_npu(Tensor(DType::float16, {1, 1}));
  const TensorView bias = on_npu(Tensor(DType::float16, {1}));
  const TensorView c = on_npu(Tensor(DType::float32, {1, 1}));
  EXPECT_TRUE(refusal_of([&] {
                matmul(a, a, bias, c, {}, context_);
              }).starts_with("matmul" + start + "a 16-bit bias"));
  EXPECT_EQ(record_.launches, 0);

  rnnt_loss(inputs, costs, std::nullopt, {.blank = 0}, context_);
  sigmoid_(c, {}, {.backend = Backend::ascend, .stream = this});
  EXPECT_EQ(record_.launches, 2);
  EXPECT_EQ(record_.waits, 0);
}

TEST_F(OnNpu, WhatAclnnWouldScrambleIsRefused) {
  const Tensor host(DType::float32, {6});
  auto* const data = static_cast<float*>(on_npu(host).data());
  const TensorView front(data, DType::float32, {3});
  EXPECT_EQ(refusal_of([&] {
              sigmoid_({data, DType::float32, {3}, {2}}, {}, context_);
            }),
            "sigmoid_: x has strides [2]; on ascend it must be contiguous");
  EXPECT_EQ(refusal_of([&] {
              asin_grad({data + 5, DType::float32, {3}, {-1}}, front, front, context_);
            }),
            "asin_grad: y has strides [-1]; on ascend none may be negative");
  EXPECT_EQ(refusal_of([&] { sigmoid_(host.view(), {}, context_); }),
            "sigmoid_: the tensors are on the host; backend ascend needs them on an NPU");
  EXPECT_EQ(record_.launches, 0);
}

TEST_F(OnNpu, TheBiasMayHaveTheFactorsType) {
  const TensorView a = on_npu(Tensor::of(DType::float16, {1, 1}, {3}));
  const TensorView c = on_npu(Tensor(DType::float32, {1, 1}));
  matmul(a, a, on_npu(Tensor::of(DType::float16, {1}, {0.5})), c, {}, context_);
  EXPECT_EQ(first_of(c), 9.5);
}

}  // namespace
}  // namespace wavetile::test
