// The back end's own way of making an aclnn call.
#include "ascend/call.h"

#include <malloc.h>

#include "aclnn_inplace_sigmoid.h"
#include "matmul_kernels.h"
#include "simulator/rig.h"
#include "tensor.h"

namespace wavetile::test {
namespace {

TEST(AscendCall, FreesItsExecutorWhenTheWorkspaceIsRefused) {
  const Tensor x(DType::float32, {8});
  const auto refused_call = [&] {
    const Context context{.backend = Backend::ascend_sim};
    ascend::Call call("sigmoid_", {DeviceType::host}, context);
    auto greedy = call.acl().sigmoid;
    greedy.prepare = [](aclTensor* tensor, uint64_t* bytes, aclOpExecutor** executor) {
      const aclnnStatus status = aclnnInplaceSigmoidGetWorkspaceSize(tensor, bytes, executor);
      *bytes = uint64_t{1} << 60U;
      return status;
    };
    EXPECT_THROW(call.run(greedy, call.output("x", x.view().on({DeviceType::host}))),
                 std::bad_alloc);
  };
  refused_call();
  const std::size_t before = mallinfo2().uordblks;
  constexpr std::size_t calls = 1000;
  for (std::size_t i = 0; i < calls; ++i) refused_call();
  // An executor has hundreds of bytes.
  EXPECT_LT(mallinfo2().uordblks, before + 32 * calls);
}

using OurKernels = Simulator;

TEST_F(OurKernels, HaveNoInstructionLimitOnTheBackEnd) {
  sim::settings().limit = 1;
  float x = 0;
  sigmoid_(TensorView(&x, DType::float32, {1}), Rounding::trunc, {.backend = Backend::ascend_sim});
  EXPECT_EQ(x, 0.5F);
  EXPECT_EQ(sim::settings().limit, 1U);
}

void lacks_a_barrier(std::span<uint8_t* const> /*addresses*/) {
  TPipe pipe;
  const LocalTensor<float> x = reserve(pipe, 8);
  Duplicate(x, 1.0F, 8);
  Exp(x, x, 8);
}

// Every aclnn entry point takes its kernels from one of these two tables.
TEST_F(OurKernels, AreSimulatedWithoutAutoSync) {
  EXPECT_EQ(fault_of(1, [] { lacks_a_barrier({}); }), "");
  const auto by_type = ascend::kernels_by_type<float>([]<class>() { return lacks_a_barrier; });
  const auto matmul =
      ascend::matmul_kernels<float>([]<class, bool, bool>() { return lacks_a_barrier; });
  for (const sim::KernelEntry kernel : {by_type[ge::DT_FLOAT], matmul[ge::DT_FLOAT]})
    EXPECT_NE(fault_of(1, [&] { kernel({}); }).find("PipeBarrier<PIPE_V>"), std::string::npos);
}

}  // namespace
}  // namespace wavetile::test
