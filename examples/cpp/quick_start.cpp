// Calls each operator once.
#include <wavetile/wavetile.h>

#include <iostream>
#include <vector>

int main() try {
  using wavetile::DType;

  std::vector<float> x(6, 0.0F);
  wavetile::sigmoid_({x.data(), DType::float32, {2, 3}});
  std::cout << "sigmoid " << x[0] << '\n';

  const float y = 0.6F;
  const float dy = 1;
  float z = 0;
  wavetile::asin_grad({&y, DType::float32, {}}, {&dy, DType::float32, {}},
                      {&z, DType::float32, {}});
  std::cout << "asin_grad " << z << '\n';

  // The weight is stored as [N, K], and its strides present it as [K, N].
  const std::size_t m = 2;
  const std::size_t k = 512;
  const std::size_t n = 3;
  const std::vector<float> a(m * k, 0.125F);
  const std::vector<float> weight(n * k, 0.0625F);
  const std::vector<float> bias(n, 0.5F);
  std::vector<float> c(m * n);
  wavetile::matmul({a.data(), DType::float32, {m, k}},
                   {weight.data(), DType::float32, {k, n}, {1, k}},
                   wavetile::ConstTensorView(bias.data(), DType::float32, {n}),
                   {c.data(), DType::float32, {m, n}}, {.activation = wavetile::Activation::sinh});
  std::cout << "matmul " << c[0] << '\n';

  // One utterance of two frames and one label, over three classes.
  const wavetile::Dims shape{1, 2, 2, 3};
  const std::vector<float> logits(12, 0.0F);
  std::vector<float> grad(logits.size());
  const std::int32_t label = 1;
  const std::int32_t frame_count = 2;
  const std::int32_t label_count = 1;
  float cost = 0;
  wavetile::rnnt_loss({.logits = {logits.data(), DType::float32, shape},
                       .targets = {&label, DType::int32, {1, 1}},
                       .logit_lengths = {&frame_count, DType::int32, {1}},
                       .target_lengths = {&label_count, DType::int32, {1}}},
                      {&cost, DType::float32, {1}},
                      wavetile::TensorView(grad.data(), DType::float32, shape), {.blank = 0});
  std::cout << "rnnt_loss " << cost << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
