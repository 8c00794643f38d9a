// The back end's own way of making an aclnn call.
#include "ascend/call.h"

#include <malloc.h>

#include "aclnn_inplace_sigmoid.h"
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

}  // namespace
}  // namespace wavetile::test
