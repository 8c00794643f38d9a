#include <cmath>

#include "aclnn_asin_grad.h"
#include "aclnn_inplace_sigmoid.h"
#include "aclnn_inplace_sigmoid_nearest.h"
#include "device.h"
#include "precision.h"

namespace wavetile::test {
namespace {

/// No core, one core, tails, and every core with several tiles.
const std::vector<Dims> shapes{{3, 0},   {}, {1}, {33}, {5, 1027}, {2, 1, 2, 3, 1, 2, 2, 3},
                               {1500007}};

Call asin_grad(const aclTensor* y, const aclTensor* dy, const aclTensor* z) {
  return {aclnnAsinGradGetWorkspaceSize, aclnnAsinGrad, y, dy, z};
}

Call sigmoid(aclTensor* x) { return {aclnnInplaceSigmoidGetWorkspaceSize, aclnnInplaceSigmoid, x}; }

Exact within_ulps(double value, DType dtype) {
  return {value, (dtype == DType::float32 ? 4 : 1) * ulp(value, dtype)};
}

Exact exact_sigmoid(double x, DType dtype) { return within_ulps(1 / (1 + std::exp(-x)), dtype); }

void check_asin_grad(const Tensor& y, const Tensor& dy) {
  const DType dtype = y.view().dtype();
  const OnDevice z(Tensor(dtype, y.view().shape()));
  asin_grad(OnDevice(y), OnDevice(dy), z).run();
  std::vector<Exact> expected;
  for (Index i = 0; i < y.size(); ++i)
    expected.push_back(within_ulps(dy[i] / std::sqrt(1 - y[i] * y[i]), dtype));
  expect_close(z.fetch(), expected);
}

TEST(AsinGrad, EveryTypeAndSize) {
  for (const DType dtype : float_types) {
    for (const Dims& shape : shapes) {
      check_asin_grad(Tensor::random(dtype, shape, -1, 1), Tensor::random(dtype, shape, -2, 3));
    }
  }
}

TEST(AsinGrad, AtAndBeyondTheEnds) {
  check_asin_grad(Tensor::of(DType::float32, {5}, {1, -1, 1, 1.5, 1 - 0x1p-24}),
                  Tensor::of(DType::float32, {5}, {1, -1, 0, 1, 1}));
}

TEST(AsinGrad, NonContiguousInputs) {
  check_asin_grad(Tensor::random(DType::float16, {7, 300}, -1, 1, Layout::column_major),
                  Tensor::random(DType::float16, {7, 300}, 0, 9));
}

TEST(AsinGrad, StatusCodes) {
  const OnDevice x(Tensor(DType::float32, {4}));
  const OnDevice integers(Tensor(DType::int32, {4}));
  EXPECT_EQ(asin_grad(x, nullptr, x).status, null_parameter);
  EXPECT_EQ(asin_grad(x, x, nullptr).status, null_parameter);
  EXPECT_EQ(asin_grad(integers, integers, integers).status, invalid_parameter);
  EXPECT_EQ(asin_grad(x, OnDevice(Tensor(DType::float16, {4})), x).status, invalid_parameter);
  EXPECT_PRED1(is_mismatch, asin_grad(x, OnDevice(Tensor(DType::float32, {1})), x).status);
  EXPECT_PRED1(is_mismatch, asin_grad(x, x, OnDevice(Tensor(DType::float32, {5}))).status);
}

TEST(InplaceSigmoid, EveryFloatTypeAndSizeWithoutAWorkspace) {
  for (const DType dtype : float_types) {
    for (const Dims& shape : shapes) {
      const Tensor x = Tensor::random(dtype, shape, -20, 20);
      std::vector<Exact> expected;
      for (const double value : x.values()) expected.push_back(exact_sigmoid(value, dtype));
      const OnDevice self(x);
      const Call call = sigmoid(self);
      EXPECT_EQ(call.workspace_bytes, 0);
      call.run();
      expect_close(self.fetch(), expected);
    }
  }
}

TEST(InplaceSigmoid, IntegersTruncateOrRoundToNearest) {
  for (const DType dtype : {DType::int16, DType::int8, DType::uint8}) {
    const Tensor x(dtype, {256});
    for (Index i = 0; i < x.size(); ++i)
      x.set(i, static_cast<double>(dtype == DType::uint8 ? i : i - 128));
    const std::vector<double> before = x.values();
    const OnDevice truncated(x);
    const OnDevice rounded(x);
    sigmoid(truncated).run();
    Call(aclnnInplaceSigmoidNearestGetWorkspaceSize, aclnnInplaceSigmoidNearest, rounded).run();

    // The vendor allows integers to be 1 off, which would pass any sigmoid. So an input is excused
    // only if its sigmoid lies within a few ulp of a rounding boundary.
    truncated.fetch();
    for (Index i = 0; i < x.size(); ++i) {
      if (uses_vendor_precision() && before[i] >= (dtype == DType::int16 ? 15 : 256)) continue;
      EXPECT_EQ(x[i], before[i] >= (dtype == DType::int16 ? 17 : 9) ? 1 : 0) << before[i];
    }
    rounded.fetch();
    for (Index i = 0; i < x.size(); ++i) {
      if (uses_vendor_precision() && before[i] == 0) continue;
      EXPECT_EQ(x[i], before[i] > 0 ? 1 : 0) << before[i];
    }
  }
}

TEST(InplaceSigmoid, AViewLeavesItsGapsAlone) {
  const Tensor whole = Tensor::random(DType::float32, {40, 10}, -5, 5);
  std::vector<Exact> expected;
  for (Index i = 0; i < whole.size(); ++i) {
    const bool in_view = i % 10 == 3 || i % 10 == 5;
    expected.push_back(in_view ? exact_sigmoid(whole[i], DType::float32) : Exact{whole[i], 0});
  }
  const OnDevice view(whole, {2, 40}, {2, 10}, 3);
  sigmoid(view).run();
  expect_close(view.fetch(), expected);
}

TEST(InplaceSigmoid, ARepeatableExecutorRunsAgain) {
  const OnDevice x(Tensor(DType::float32, {1}));
  sigmoid(x).run(2);
  expect_close(x.fetch(), {exact_sigmoid(0.5, DType::float32)});
}

TEST(InplaceSigmoid, StatusCodes) {
  EXPECT_EQ(sigmoid(nullptr).status, null_parameter);
  EXPECT_EQ(sigmoid(OnDevice(Tensor(DType::int32, {4}))).status, invalid_parameter);
}

}  // namespace
}  // namespace wavetile::test
