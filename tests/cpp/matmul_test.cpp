#include <cmath>

#include "ops/activations.h"
#include "tensor.h"

namespace wavetile::test {
namespace {

struct Sizes {
  Index batch;
  Index m;
  Index k;
  Index n;
};

void check_matmul(const Sizes& sizes, DType dtype, Layout layout, const Context& context) {
  const auto [batch, m, k, n] = sizes;
  SCOPED_TRACE(testing::Message() << batch << " x " << m << "," << k << "," << n << " "
                                  << name_of(dtype) << " layout " << static_cast<int>(layout));
  const Tensor a = Tensor::random(dtype, {batch, m, k}, -1, 1, layout);
  const Tensor b = Tensor::random(dtype, {k, n}, -1, 1, layout);
  const Tensor bias = Tensor::random(m % 2 == 0 ? dtype : DType::float32, {n}, -1, 1, layout);
  const Tensor c = Tensor::random(DType::float32, {batch, m, n}, 1e6, 2e6, layout);
  matmul(a.view(), b.view(), bias.view(), c.view(), {Activation::leaky_relu, 0.5F}, context);

  const std::vector<double> left = a.values();
  const std::vector<double> right = b.values();
  for (Index i = 0; i < c.size(); ++i) {
    double exact = bias[i % n];
    double magnitude = std::abs(exact);
    for (Index j = 0; j < k; ++j) {
      const double term = left[i / n * k + j] * right[j * n + i % n];
      exact += term;
      magnitude += std::abs(term);
    }
    ASSERT_NEAR(c[i], exact < 0 ? exact / 2 : exact, 0x1p-17 * magnitude) << "at " << i;
  }
}

TEST_P(Contract, MatmulInEveryLayoutAndTail) {
  std::vector<Sizes> all{{1, 0, 3, 2},    {1, 3, 0, 2},     {1, 3, 2, 0},      {3, 2, 97, 33},
                         {1, 1, 771, 70}, {2, 29, 389, 67}, {1, 17, 400, 900}, {1, 53, 401, 157}};
  for (Index n = 1; n <= 66; ++n) all.push_back({1, 1 + n % 23, 1 + n % 19, n});
  for (Index m = 17; m <= 23; ++m) all.push_back({1, m, 5, m * 3});
  for (const Sizes& sizes : all) {
    for (const DType dtype : float_types) {
      for (const Layout layout : all_layouts) check_matmul(sizes, dtype, layout, context());
    }
  }
}

TEST_P(Contract, MatmulActivations) {
  const Tensor one = Tensor::of(DType::float32, {1, 1}, {1});
  const Tensor c(DType::float32, {1, 5000});
  for (const double reach : {1e-30, 2.0, 89.41}) {
    const Tensor x = Tensor::random(DType::float32, c.view().shape(), -reach, reach);
    matmul(one.view(), x.view(), std::nullopt, c.view(), {.activation = Activation::sinh},
           context());
    for (Index i = 0; i < x.size(); ++i) {
      ASSERT_NEAR(c[i], std::sinh(x[i]), 4 * ulp(std::sinh(x[i]), DType::float32));
    }
    matmul(one.view(), x.view(), std::nullopt, c.view(), {.activation = Activation::abs},
           context());
    for (Index i = 0; i < x.size(); ++i) ASSERT_EQ(c[i], std::abs(x[i]));
  }
}

TEST_P(Contract, MatmulActivationsKeepNan) {
  const Tensor nan = Tensor::of(DType::float32, {1, 1}, {NAN});
  std::vector activations{Activation::none};
  for (const NamedActivation& each : matmul_activations) activations.push_back(each.value);
  for (const Activation activation : activations) {
    const Tensor c(DType::float32, {1, 1});
    matmul(nan.view(), nan.view(), std::nullopt, c.view(), {.activation = activation}, context());
    EXPECT_TRUE(std::isnan(c[0]));
  }
}

}  // namespace
}  // namespace wavetile::test
