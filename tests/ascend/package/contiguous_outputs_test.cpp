// The package's own first phases, in front of generated code that takes anything.
#include <gtest/gtest.h>

#include <memory>

#include "aclnn_optimized_transducer_v2.h"
#include "opdev/op_errno.h"
#include "package/operator.h"

namespace wavetile::test::guarded {

// The namespace keeps them apart from the simulator's functions of the same names. These macros
// turn the declarations of the generated functions into pointers.
#define aclnnAsinGradUnchecked (*generated_asin_grad)
#define aclnnMatmulActivationUnchecked (*generated_matmul_activation)
#define aclnnMatmulBiasUnchecked (*generated_matmul_bias)
#define aclnnOptimizedTransducerUnchecked (*generated_loss)
#define aclnnOptimizedTransducerV2Unchecked (*generated_loss_v2)
#pragma GCC diagnostic ignored "-Wparentheses"
#include "op_api/contiguous_outputs.cpp"  // NOLINT(bugprone-suspicious-include)

namespace {

constexpr aclnnStatus reached = 1;

template <class... Arguments>
aclnnStatus take_anything(Arguments... /*all*/) {
  return reached;
}

using Tensor = std::unique_ptr<aclTensor, decltype(&aclDestroyTensor)>;

Tensor view(const std::vector<int64_t>& shape, const std::vector<int64_t>& strides) {
  const int64_t storage = 100;
  return {aclCreateTensor(shape.data(), shape.size(), ACL_FLOAT, strides.data(), 0, ACL_FORMAT_ND,
                          &storage, 1, nullptr),
          aclDestroyTensor};
}

/// The status with `out` as each output of each operator in turn. Every input is strided.
std::vector<aclnnStatus> statuses(const aclTensor* out) {
  generated_asin_grad = take_anything;
  generated_matmul_activation = take_anything;
  generated_matmul_bias = take_anything;
  generated_loss = take_anything;
  generated_loss_v2 = take_anything;
  const Tensor strided = view({3}, {2});
  const Tensor dense = view({3}, {1});
  const aclTensor* x = strided.get();
  const aclTensor* z = dense.get();
  const auto loss = [&](auto... outputs) {
    return guarded::aclnnOptimizedTransducerGetWorkspaceSize(x, x, x, x, x, 0, 0, true, 0, 0, false,
                                                             outputs..., nullptr, nullptr);
  };
  const auto loss_v2 = [&](auto... outputs) {
    return guarded::aclnnOptimizedTransducerV2GetWorkspaceSize(
        x, x, x, x, x, x, 0, 0, true, 0, 0, false, 0, 0, outputs..., nullptr, nullptr);
  };
  return {guarded::aclnnAsinGradGetWorkspaceSize(x, x, out, nullptr, nullptr),
          guarded::aclnnMatmulActivationGetWorkspaceSize(x, x, x, 0, 0, false, false, out, nullptr,
                                                         nullptr),
          guarded::aclnnMatmulBiasGetWorkspaceSize(x, x, x, false, false, out, nullptr, nullptr),
          loss(out, z),
          loss(z, out),
          loss_v2(out, z, z),
          loss_v2(z, out, z),
          loss_v2(z, z, out)};
}

TEST(Package, RefusesEveryOutputThatIsNotContiguous) {
  const std::vector<aclnnStatus> refused(8, ACLNN_ERR_PARAM_INVALID);
  EXPECT_EQ(statuses(view({4}, {2}).get()), refused);
  EXPECT_EQ(statuses(view({4}, {0}).get()), refused);
  EXPECT_EQ(statuses(view({2, 3}, {4, 1}).get()), refused);
  EXPECT_EQ(statuses(view({2, 3}, {1, 2}).get()), refused);
}

TEST(Package, PassesOnOutputsWithoutGaps) {
  const std::vector<aclnnStatus> passed(8, reached);
  EXPECT_EQ(statuses(view({2, 3}, {3, 1}).get()), passed);
  EXPECT_EQ(statuses(view({1, 3, 1}, {7, 1, 9}).get()), passed);
  EXPECT_EQ(statuses(view({2, 0, 3}, {9, 9, 2}).get()), passed);
  EXPECT_EQ(statuses(view({}, {}).get()), passed);
  EXPECT_EQ(statuses(nullptr), passed);
}

}  // namespace
}  // namespace wavetile::test::guarded
