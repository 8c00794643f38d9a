#include <cmath>
#include <numeric>

#include "tensor.h"

namespace wavetile::test {
namespace {

std::vector<Dims> shapes() {
  std::vector<Dims> all{{}, {3, 0}, {5, 3}, {3, 4, 37}, {2, 1, 2, 3, 1, 2, 2, 3}, {211, 307}};
  for (Index length = 1; length <= 130; ++length) all.emplace_back(length);
  return all;
}

void expect_within_contract(double actual, double exact, DType dtype) {
  const double bound = (dtype == DType::float32 ? 4 : 1) * ulp(exact, dtype);
  if (std::isnan(exact)) {
    EXPECT_TRUE(std::isnan(actual));
  } else if (actual != exact) {
    EXPECT_NEAR(actual, exact, bound) << name_of(dtype);
  }
}

void check_asin_grad(const Tensor& y, const Tensor& dy, const Tensor& z, const Context& context) {
  asin_grad(y.view(), dy.view(), z.view(), context);
  for (Index i = 0; i < z.size() && !testing::Test::HasFailure(); ++i) {
    expect_within_contract(z[i], dy[i] / std::sqrt(1 - y[i] * y[i]), z.view().dtype());
  }
}

void check_sigmoid(const Tensor& x, const Context& context) {
  const std::vector<double> before = x.values();
  sigmoid_(x.view(), Rounding::trunc, context);
  for (Index i = 0; i < x.size() && !testing::Test::HasFailure(); ++i) {
    const double exact = 1 / (1 + std::exp(-before[i]));
    if (exact < 0x1p-126 && x[i] == 0) continue;
    expect_within_contract(x[i], exact, x.view().dtype());
  }
}

Tensor every_value(DType dtype) {
  Tensor tensor(dtype, {65536});
  auto* bits = static_cast<std::uint16_t*>(tensor.view().data());
  std::iota(bits, bits + tensor.size(), 0);
  return tensor;
}

TEST_P(Contract, AsinGradInEveryLayoutAndTail) {
  for (const DType dtype : float_types) {
    for (const Dims& shape : shapes()) {
      for (const Layout layout : all_layouts) {
        check_asin_grad(Tensor::random(dtype, shape, -1, 1, layout),
                        Tensor::random(dtype, shape, 5, 9), Tensor(dtype, shape, layout),
                        context());
      }
    }
  }
}

TEST_P(Contract, AsinGradBeyondTheCaches) {
  const Tensor y = Tensor::random(DType::float32, {3'000'001}, -1, 1);
  check_asin_grad(y, y, Tensor(DType::float32, y.view().shape()), context());
}

TEST_P(Contract, SigmoidInEveryLayoutAndTail) {
  for (const DType dtype : float_types) {
    for (const Dims& shape : shapes()) {
      for (const Layout layout : all_layouts) {
        check_sigmoid(Tensor::random(dtype, shape, -95, 25, layout), context());
      }
    }
  }
}

TEST_P(Contract, EverySixteenBitFloat) {
  for (const DType dtype : {DType::float16, DType::bfloat16}) {
    const Tensor y = every_value(dtype);
    const Dims& shape = y.view().shape();
    check_asin_grad(y, Tensor::random(dtype, shape, -3, 3), Tensor(dtype, shape), context());
    check_sigmoid(y, context());
  }
}

TEST_P(Contract, IntegerSigmoidIsAStep) {
  struct Case {
    DType dtype;
    Rounding rounding;
    double low;
    double high;
    double first_one;
  };
  for (const Case& each : {Case{DType::int16, Rounding::trunc, -40, 40, 17},
                           {DType::int8, Rounding::trunc, -128, 128, 9},
                           {DType::uint8, Rounding::trunc, 0, 256, 9},
                           {DType::int16, Rounding::nearest, -9, 9, 1},
                           {DType::int8, Rounding::nearest, -9, 9, 1},
                           {DType::uint8, Rounding::nearest, 0, 256, 1}}) {
    for (const Dims& shape : shapes()) {
      for (const Layout layout : all_layouts) {
        const Tensor x = Tensor::random(each.dtype, shape, each.low, each.high, layout);
        std::vector<double> expected = x.values();
        for (double& value : expected) value = value >= each.first_one ? 1 : 0;
        sigmoid_(x.view(), each.rounding, context());
        ASSERT_EQ(x.values(), expected);
      }
    }
  }
}

}  // namespace
}  // namespace wavetile::test
