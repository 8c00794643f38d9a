#include <cmath>
#include <numbers>

#include "aclnn_matmul_activation.h"
#include "aclnn_matmul_bias.h"
#include "device.h"
#include "precision.h"

namespace wavetile::test {
namespace {

enum Kind : int64_t {
  plain,
  leaky_relu,
  absolute,
  hyperbolic_sine,
  relu,
  hyperbolic_tangent,
  sigmoid,
  gelu,
  silu
};
constexpr int64_t no_such_kind = 100;
constexpr double slope = 0.25;

struct Case {
  Index m;
  Index k;
  Index n;
  Kind activation = plain;
  bool has_bias = true;
  bool transpose_a = false;
  bool transpose_b = false;
  Layout layout = Layout::row_major;
};

Call matmul(const aclTensor* a, const aclTensor* b, const aclTensor* bias, const aclTensor* c,
            int64_t activation = plain, bool transpose_a = false, bool transpose_b = false) {
  return {aclnnMatmulActivationGetWorkspaceSize,
          aclnnMatmulActivation,
          a,
          b,
          bias,
          activation,
          slope,
          transpose_a,
          transpose_b,
          c};
}

Call matmul_on_cubes(const aclTensor* a, const aclTensor* b, const aclTensor* bias,
                     const aclTensor* c, bool transpose_a = false, bool transpose_b = false) {
  return {
      aclnnMatmulBiasGetWorkspaceSize, aclnnMatmulBias, a, b, bias, transpose_a, transpose_b, c};
}

enum class Route : std::uint8_t { to_floats, to_halves, on_cubes };

Exact activate(Kind activation, double x, double bound) {
  if (activation == leaky_relu) return {x < 0 ? x * slope : x, bound};
  if (activation == absolute) return {std::abs(x), bound};
  if (activation == plain) return {x, bound};
  const double gate = 1 / (1 + std::exp(-x));
  // No slope below is above 1.13, and their own errors are below 2^-21 (1 + |x|).
  const double allowed = 1.13 * bound + 0x1p-21 * (1 + std::abs(x));
  if (activation == relu) return {std::max(x, 0.0), bound};
  if (activation == hyperbolic_tangent) return {std::tanh(x), allowed};
  if (activation == sigmoid) return {gate, allowed};
  if (activation == gelu) return {x * std::erfc(-x / std::numbers::sqrt2) / 2, allowed};
  if (activation == silu) return {x * gate, allowed};
  return {std::sinh(x), bound * std::cosh(x) + 4 * ulp(std::sinh(x), DType::float32)};
}

void check_matmul(const Case& given, DType dtype, Route route = Route::to_floats) {
  const auto [m, k, n, activation, has_bias, transpose_a, transpose_b, layout] = given;
  SCOPED_TRACE(testing::Message() << m << "," << k << "," << n << " " << name_of(dtype));
  const Tensor a = Tensor::random(dtype, transpose_a ? Dims{k, m} : Dims{m, k}, -1, 1, layout);
  const Tensor b = Tensor::random(dtype, transpose_b ? Dims{n, k} : Dims{k, n}, -1, 0.9, layout);
  const Tensor bias = Tensor::random(DType::float32, {n}, -1, 1);
  const DType result = route == Route::to_floats ? DType::float32 : dtype;
  const OnDevice c(Tensor::random(result, {m, n}, 1e4, 2e4));
  const OnDevice device_a(a);
  const OnDevice device_b(b);
  const OnDevice device_bias(bias);
  const aclTensor* addend = has_bias ? static_cast<aclTensor*>(device_bias) : nullptr;
  (route == Route::on_cubes
       ? matmul_on_cubes(device_a, device_b, addend, c, transpose_a, transpose_b)
       : matmul(device_a, device_b, addend, c, activation, transpose_a, transpose_b))
      .run();

  const std::vector<double> left = a.values();
  const std::vector<double> right = b.values();
  std::vector<Exact> expected;
  for (Index i = 0; i < m * n; ++i) {
    double sum = has_bias ? bias[i % n] : 0;
    double magnitude = std::abs(sum);
    for (Index j = 0; j < k; ++j) {
      const double term = left[transpose_a ? j * m + i / n : i / n * k + j] *
                          right[transpose_b ? i % n * k + j : j * n + i % n];
      sum += term;
      magnitude += std::abs(term);
    }
    Exact& exact = expected.emplace_back(activate(activation, sum, 0x1p-17 * magnitude));
    if (route != Route::to_floats)
      exact.contract_bound += ulp(std::abs(exact.value) + exact.contract_bound, result) / 2;
  }
  expect_close(c.fetch(), expected);
}

TEST(MatmulActivation, TheSpecifiedExample) {
  check_matmul({1024, 256, 640, leaky_relu}, DType::float16);
}

TEST(MatmulActivation, EveryTypeActivationAndTranspose) {
  for (const DType dtype : float_types) {
    for (const Kind activation : {plain, leaky_relu, absolute, hyperbolic_sine, relu,
                                  hyperbolic_tangent, sigmoid, gelu, silu}) {
      check_matmul({17, 5, 9, activation}, dtype);
      check_matmul(
          {150, 77, 333, activation, activation != absolute, activation % 2 == 1, activation >= 2},
          dtype);
    }
  }
}

TEST(MatmulActivation, EmptyGemvAndLargeK) {
  for (const Case& given :
       {Case{0, 3, 2}, Case{3, 2, 0}, Case{5, 0, 9, absolute}, Case{1, 1, 1}, Case{1, 300, 700},
        Case{700, 300, 1}, Case{9, 4096, 21, leaky_relu}, Case{2, 70000, 3}}) {
    check_matmul(given, DType::float16);
    check_matmul(given, DType::float32);
  }
}

TEST(MatmulActivation, SixteenBitResults) {
  for (const DType dtype : {DType::float16, DType::bfloat16}) {
    for (const Case& given : {Case{150, 77, 333, leaky_relu}, Case{5, 0, 9, absolute},
                              Case{40, 4100, 24, absolute, true, true, true}}) {
      check_matmul(given, dtype, Route::to_halves);
    }
  }
}

TEST(MatmulBias, EveryTypeAndTranspose) {
  for (const DType dtype : {DType::float16, DType::bfloat16}) {
    check_matmul({9, 4100, 21}, dtype, Route::on_cubes);
    for (const int i : {0, 1, 2, 3})
      check_matmul({150, 77, 333, plain, i != 2, i % 2 == 1, i >= 2}, dtype, Route::on_cubes);
  }
}

TEST(MatmulBias, StatusCodes) {
  const OnDevice floats(Tensor(DType::float32, {4, 4}));
  const OnDevice halves(Tensor(DType::float16, {4, 4}));
  const OnDevice shallow(Tensor(DType::float16, {4, 0}));
  EXPECT_EQ(matmul_on_cubes(halves, halves, nullptr, floats).status, invalid_parameter);
  EXPECT_PRED1(is_mismatch, matmul_on_cubes(shallow, halves, nullptr, halves).status);
  EXPECT_EQ(matmul_on_cubes(shallow, shallow, nullptr, halves, false, true).status, tiling_failed);
}

TEST(MatmulActivation, NonContiguousInputs) {
  check_matmul({.m = 33, .k = 20, .n = 50, .layout = Layout::column_major}, DType::bfloat16);
}

TEST(MatmulActivation, StatusCodes) {
  const OnDevice square(Tensor(DType::float32, {4, 4}));
  const OnDevice halves(Tensor(DType::float16, {4, 4}));
  const OnDevice wide(Tensor(DType::float32, {4, 5}));
  EXPECT_EQ(matmul(square, nullptr, nullptr, square).status, null_parameter);
  EXPECT_EQ(matmul(square, halves, nullptr, square).status, invalid_parameter);
  EXPECT_EQ(matmul(square, square, nullptr, halves).status, invalid_parameter);
  EXPECT_PRED1(is_mismatch, matmul(wide, square, nullptr, square).status);
  EXPECT_PRED1(is_mismatch, matmul(square, square, square, square).status);
  EXPECT_PRED1(is_mismatch, matmul(square, square, nullptr, square, no_such_kind).status);
}

}  // namespace
}  // namespace wavetile::test
