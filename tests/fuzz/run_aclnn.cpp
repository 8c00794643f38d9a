// aclnn sees what the C++ API's checks would have refused, and labels and lengths unchecked.
#include "../ascend/aclnn/acl_support.h"
#include "aclnn_asin_grad.h"
#include "aclnn_inplace_sigmoid.h"
#include "aclnn_inplace_sigmoid_nearest.h"
#include "aclnn_matmul_activation.h"
#include "aclnn_optimized_transducer.h"
#include "case.h"

namespace wavetile::fuzz {
namespace {

using ascend::allocate;

class AclnnCall {
 public:
  explicit AclnnCall(Case& call) : call_(call) {
    for (const std::vector<std::byte>& buffer : call.buffers) {
      require(aclrtMemcpy(memory_.emplace_back(allocate(buffer.size())).get(), buffer.size(),
                          buffer.data(), buffer.size(), ACL_MEMCPY_HOST_TO_DEVICE));
    }
    for (const Operand& each : call.operands) {
      const Index bytes = size_of(each.dtype);
      const Index storage = std::ssize(call.buffers[each.buffer]) / bytes;
      tensors_.emplace_back(each.is_present ? ascend::describe(memory_[each.buffer].get(),
                                                               each.dtype, {storage}, each.shape,
                                                               each.strides, each.offset / bytes)
                                            : ascend::OwnedTensor(nullptr, aclDestroyTensor));
      has_every_view_ &= !each.is_present || tensors_.back() != nullptr;
    }
  }

  aclTensor* operator[](std::size_t operand) const { return tensors_.at(operand).get(); }

  template <class Prepare, class Launch, class... Arguments>
  bool run(Prepare prepare, Launch launch, const Arguments&... arguments) {
    std::uint64_t bytes = 0;
    aclOpExecutor* executor = nullptr;
    if (!has_every_view_ || prepare(arguments..., &bytes, &executor) != ACL_SUCCESS) return false;
    require(launch(allocate(bytes).get(), bytes, executor, nullptr));
    for (std::size_t i = 0; i < memory_.size(); ++i) {
      std::vector<std::byte>& buffer = call_.buffers[i];
      require(aclrtMemcpy(buffer.data(), buffer.size(), memory_[i].get(), buffer.size(),
                          ACL_MEMCPY_DEVICE_TO_HOST));
    }
    return true;
  }

 private:
  void require(int status) const {
    if (status != ACL_SUCCESS)
      report(call_, message("aclnn gave ", status, ": ", aclGetRecentErrMsg()));
  }

  Case& call_;
  bool has_every_view_ = true;  // aclCreateTensor refuses some, such as negative strides.
  std::vector<ascend::OwnedMemory> memory_;
  std::vector<ascend::OwnedTensor> tensors_;
};

}  // namespace

bool run_aclnn(Case& call) {
  AclnnCall acl(call);
  const RnntOptions& loss = call.rnnt;
  switch (call.chosen) {
    case Operator::asin_grad:
      return acl.run(aclnnAsinGradGetWorkspaceSize, aclnnAsinGrad, acl[0], acl[1], acl[2]);
    case Operator::sigmoid:
      return call.rounding == Rounding::trunc
                 ? acl.run(aclnnInplaceSigmoidGetWorkspaceSize, aclnnInplaceSigmoid, acl[0])
                 : acl.run(aclnnInplaceSigmoidNearestGetWorkspaceSize, aclnnInplaceSigmoidNearest,
                           acl[0]);
    case Operator::matmul:
      return acl.run(aclnnMatmulActivationGetWorkspaceSize, aclnnMatmulActivation, acl[0], acl[1],
                     acl[2], static_cast<Index>(call.matmul.activation), call.matmul.alpha, false,
                     false, acl[3]);
    case Operator::rnnt_loss:
      return acl.run(aclnnOptimizedTransducerGetWorkspaceSize, aclnnOptimizedTransducer, acl[0],
                     acl[1], acl[2], acl[3], nullptr, loss.blank, loss.clamp,
                     loss.fused_log_softmax, loss.fastemit_lambda, loss.delay_penalty,
                     loss.one_sym_per_frame, acl[4], acl[5]);
    default: return false;
  }
}

}  // namespace wavetile::fuzz
