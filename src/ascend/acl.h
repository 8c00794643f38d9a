// The calls that the back end makes. The simulator fills this table for ascend-sim, and CANN for
// ascend. Their types have the same layout, so the simulator's headers describe both.
#pragma once

#include "aclnn_asin_grad.h"
#include "aclnn_inplace_sigmoid.h"
#include "aclnn_inplace_sigmoid_nearest.h"
#include "aclnn_matmul_activation.h"
#include "aclnn_matmul_bias.h"
#include "aclnn_optimized_transducer_v2.h"

namespace wavetile::ascend {

/// An operator's two phases.
template <auto Prepare>
struct Operator {
  decltype(Prepare) prepare;
  decltype(&aclnnAsinGrad) launch;
};

struct Acl {
  decltype(&aclrtGetDevice) get_device;
  decltype(&aclrtSetDevice) set_device;
  decltype(&aclrtPointerGetAttributes) describe_pointer;
  decltype(&aclrtMalloc) allocate;
  decltype(&aclrtFree) free;
  decltype(&aclrtMemcpy) copy;
  decltype(&aclrtSynchronizeStream) wait;
  decltype(&aclmdlRICaptureGetInfo) describe_capture;
  decltype(&aclGetRecentErrMsg) recent_error;

  decltype(&aclCreateTensor) create_tensor;
  decltype(&aclDestroyTensor) destroy_tensor;
  decltype(&aclSetAclOpExecutorRepeatable) make_executor_repeatable;
  decltype(&aclDestroyAclOpExecutor) destroy_executor;

  Operator<aclnnAsinGradGetWorkspaceSize> asin_grad;
  Operator<aclnnInplaceSigmoidGetWorkspaceSize> sigmoid;
  Operator<aclnnInplaceSigmoidNearestGetWorkspaceSize> sigmoid_nearest;
  Operator<aclnnMatmulActivationGetWorkspaceSize> matmul;
  Operator<aclnnMatmulBiasGetWorkspaceSize> matmul_on_cubes;
  Operator<aclnnOptimizedTransducerV2GetWorkspaceSize> transducer;
};

const Acl& simulator();

/// Loads CANN and our operator package on first use. Throws an ArgumentError that says what is
/// missing, or why the package cannot run here.
const Acl& cann();

}  // namespace wavetile::ascend
