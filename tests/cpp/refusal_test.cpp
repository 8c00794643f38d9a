// The mistakes that only C++ can make. The Python tests cover the rest.
#include <functional>
#include <limits>

#include "joiner.h"

namespace wavetile::test {
namespace {

void expect_refusal(const std::function<void()>& call, std::string_view phrase) {
  const std::string said = refusal_of(call);
  EXPECT_NE(said.find(phrase), std::string::npos) << said << ", for " << phrase;
}

TEST(Refusal, ViewsThatCannotExist) {
  float value = 0;
  constexpr Index most = std::numeric_limits<Index>::max();
  const auto refuses = [](const TensorView& x, std::string_view phrase) {
    expect_refusal([&] { sigmoid_(x); }, phrase);
  };
  refuses({nullptr, DType::float32, {1}}, "sigmoid_: x is a null pointer");
  refuses({&value, DType::float32, {2, -1}}, "sizes must not be negative");
  refuses({&value, DType::float32, {1, 1}, {1}}, "one stride for each axis");
  refuses({&value, DType::float32, {most, most, 3}}, "at most 2^56 elements");
  refuses({&value, DType::float32, {most, 0, most}}, "at most 2^56 elements");
  refuses({&value, DType::float32, {3}, {-most - 1}}, "at most 2^56 elements");
  refuses({&value, DType::float32, {1 << 30}, {Index{1} << 50}}, "at most 2^56 elements");
  refuses({&value, static_cast<DType>(99), {1}}, "x has dtype an unknown type");
  expect_refusal([] { Dims(1, 1, 1, 1, 1, 1, 1, 1, 1); }, "the rank must be at most 8");
  EXPECT_EQ(value, 0);
  sigmoid_({nullptr, DType::float32, {4, 0}});
}

TEST(Refusal, OptionsOutOfRange) {
  const Tensor x(DType::float32, {1, 1});
  const Tensor c(DType::float32, {1, 1});
  const Utterances batch(2, 1, 3);
  expect_refusal([&] { sigmoid_(x.view(), static_cast<Rounding>(2)); }, "rounding is 2");
  expect_refusal([&] { sigmoid_(x.view(), {}, {.backend = static_cast<Backend>(9)}); },
                 "backend unknown is not built in");
  expect_refusal([&] { sigmoid_(x.view(), {}, {.num_threads = -1}); }, "num_threads is -1");
  expect_refusal([&] { matmul(x.view(), x.view(), {}, c.view(), {static_cast<Activation>(200)}); },
                 "activation is 200");
  expect_refusal(
      [&] { rnnt_loss(batch.inputs(), c.view(), {}, {.reduction = static_cast<Reduction>(3)}); },
      "reduction should be one of");
}

TEST(Refusal, TransducerOutputs) {
  const Utterances batch(2, 1, 4);
  const RnntInputs inputs = batch.inputs();
  const TensorView& costs = batch.costs.view();
  const TensorView& grad = batch.grad.view();
  const Tensor single(DType::float32, {});
  const Tensor lattice(DType::float32, rnnt_lattice_shape(grad.shape()));
  const Tensor turned(DType::float32, lattice.view().shape(), Layout::column_major);
  const auto three_floats_in = [](const Tensor& tensor) {
    return TensorView(tensor.view().data(), DType::float32, {3});
  };
  const std::vector<double> before = batch.grad.values();

  expect_refusal([&] { rnnt_loss(inputs, single.view(), grad); },
                 "it must be [3], one value for each");
  expect_refusal([&] { rnnt_loss(inputs, costs, grad, {.reduction = Reduction::sum}); },
                 "one value for the batch");
  expect_refusal([&] { rnnt_loss(inputs, batch.logit_lengths.view(), grad); },
                 "costs has dtype int32");
  expect_refusal([&] { rnnt_loss(inputs, three_floats_in(batch.logits), {}); },
                 "costs overlaps logits");
  expect_refusal([&] { rnnt_loss(inputs, three_floats_in(batch.grad), grad); },
                 "out overlaps costs");
  expect_refusal([&] { rnnt_loss_forward(inputs, costs, single.view()); }, "lattice has shape []");
  expect_refusal([&] { rnnt_loss_forward(inputs, costs, turned.view()); }, "must be contiguous");
  expect_refusal([&] { rnnt_loss_forward(inputs, costs, batch.logits.view()); },
                 "lattice overlaps logits");
  expect_refusal([&] { rnnt_loss_backward(inputs, lattice.view(), single.view(), grad); },
                 "grad_costs has shape []");
  expect_refusal([&] { rnnt_loss_backward(inputs, lattice.view(), costs, lattice.view()); },
                 "out overlaps lattice");
  EXPECT_EQ(batch.grad.values(), before);
}

TEST(Refusal, JoinerOutputs) {
  const Joiner joiner(2, 1, 3, 4);
  const JointInputs inputs = joiner.inputs();
  const TensorView& costs = joiner.batch.costs.view();
  const TensorView& encoder = joiner.grads[0].view();
  const std::vector<double> before = joiner.grads[0].values();
  const auto refuses = [&](const JointGradients& gradients, std::string_view phrase) {
    expect_refusal([&] { joint_rnnt_loss(inputs, costs, gradients); }, phrase);
  };
  refuses({encoder, encoder, {}, {}}, "grad_predictor_out overlaps grad_encoder_out");
  refuses({encoder, {}, joiner.tensors[2].view(), {}}, "grad_weight overlaps weight");
  refuses({encoder, {}, {}, costs}, "grad_bias has shape [3]");

  JointInputs unbiased = inputs;
  unbiased.bias.reset();
  expect_refusal([&] { joint_rnnt_loss(unbiased, costs, joiner.gradients()); }, "there is no bias");
  expect_refusal([&] { joint_rnnt_loss_forward(inputs, costs, encoder); }, "lattice has shape");
  expect_refusal(
      [&] { joint_rnnt_loss(inputs, costs, {}, {.activation = static_cast<Activation>(200)}); },
      "activation is 200");
  expect_refusal([&] { joint_rnnt_loss(inputs, costs, {}, {.activation = Activation::sinh}); },
                 "activation is sinh; it must be none, relu, leaky_relu, tanh, sigmoid,");
  JointInputs huge = inputs;
  huge.encoder_out = {encoder.data(), DType::float32, {3, Index{1} << 40, 3}, {0, 0, 0}};
  huge.predictor_out = huge.encoder_out;
  expect_refusal([&] { joint_rnnt_loss(huge, costs); }, "the lattice has shape");
  EXPECT_EQ(joiner.grads[0].values(), before);
}

TEST(Refusal, DropoutWithoutASeed) {
  const Joiner joiner(2, 1, 3, 4);
  const JointInputs inputs = joiner.inputs();
  const TensorView& costs = joiner.batch.costs.view();
  const Tensor lattice(DType::float32, joint_lattice_shape(inputs));
  JointOptions options{.dropout = 0.3};
  const std::function<void()> calls[] = {
      [&] { joint_rnnt_loss(inputs, costs, joiner.gradients(), options); },
      [&] { joint_rnnt_loss_forward(inputs, costs, lattice.view(), options); },
      [&] {
        joint_rnnt_loss_backward(inputs, lattice.view(), costs, joiner.gradients(), options);
      }};
  for (const auto& call : calls) expect_refusal(call, "dropout is 0.3, but there is no seed");
  options.seed = 0;
  for (const auto& call : calls) EXPECT_EQ(refusal_of(call), "nothing");
}

TEST(Refusal, TooManyDurationsOrSteps) {
  const Utterances batch(2, 1, 4);
  const RnntInputs inputs = batch.inputs();
  const TensorView& costs = batch.costs.view();
  expect_refusal([&] { rnnt_loss(inputs, costs, {}, {.durations = std::vector<Index>(1025)}); },
                 "durations has 1025 entries; it must have at most 1024");
  const LatticeInputs lattices{inputs.logits, inputs.logit_lengths, inputs.target_lengths};
  expect_refusal(
      [&] {
        lattice_loss(lattices, costs, {}, {std::vector<LatticeStep>(1025, {1, 0})});
      },
      "steps has 1025 entries; it must have at most 1024");
}

TEST(Refusal, AlignmentOutputs) {
  const Utterances batch(2, 1, 4);
  const Tensor frames(DType::int32, {3, 1});
  const TensorView as_floats(frames.view().data(), DType::float32, {3, 1});
  expect_refusal([&] { rnnt_align(batch.inputs(), as_floats, as_floats); },
                 "frames has dtype float32");
  expect_refusal([&] { rnnt_align(batch.inputs(), frames.view(), batch.costs.view()); },
                 "posteriors has shape [3]");
  expect_refusal([&] { rnnt_align(batch.inputs(), frames.view(), as_floats); },
                 "frames overlaps posteriors");
}

TEST(Refusal, MetaViewsAreCheckedAndNothingRuns) {
  const auto meta = [](DType dtype, const Dims& shape) {
    return TensorView(nullptr, dtype, shape).on({DeviceType::meta});
  };
  const TensorView x = meta(DType::float32, {2, 3});
  const TensorView lengths = meta(DType::int32, {2});
  const RnntInputs inputs{meta(DType::float16, {2, 5, 4, 9}), meta(DType::int64, {2, 3}), lengths,
                          lengths};
  const Tensor real(DType::float32, {2, 3});
  EXPECT_EQ(refusal_of([&] { asin_grad(x, x, x); }), "nothing");
  EXPECT_EQ(refusal_of([&] { rnnt_loss(inputs, meta(DType::float32, {2}), {}); }), "nothing");
  expect_refusal([&] { matmul(x, x, {}, x); }, "b has shape [2, 3]; it must be [3, 3]");
  expect_refusal([&] { rnnt_loss(inputs, x, {}, {.blank = 9}); }, "blank must be within");
  expect_refusal([&] { asin_grad(x, x, real.view()); }, "out is on the host; it must be on meta");
}

TEST(Refusal, MoreClassesThanALaneHolds) {
  const Utterances batch(1, 0, 1);
  RnntInputs inputs = batch.inputs();
  inputs.logits = {inputs.logits.data(), DType::float32, {3, 1, 1, Index{1} << 31}, {0, 0, 0, 0}};
  expect_refusal([&] { rnnt_loss(inputs, batch.costs.view(), {}); }, "has 2147483648 classes");
}

}  // namespace
}  // namespace wavetile::test
