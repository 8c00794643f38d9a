// The simulator behind CANN's C interface, for the ascend back end to find as it would find CANN.
// It has two devices, which share their memory.
#include <cstddef>

#include "ascend/acl.h"
#include "stand_in.h"
#include "tikicpulib.h"

namespace {

using Anything = void (*)();

thread_local int32_t current_device = 0;
StandInRecord record{};

aclnnStatus launch(decltype(&aclnnAsinGrad) phase, void* workspace, uint64_t bytes,
                   aclOpExecutor* executor, aclrtStream stream) {
  ++record.launches;
  record.stream = stream;
  record.device = current_device;
  return phase(workspace, bytes, executor, stream);
}

}  // namespace

// The loader asks the resolver for the function, so its parameters need not be spelt out again.
#define EXPORT(name, function)                                                                    \
  [[gnu::used]] static Anything resolve_##name() { return reinterpret_cast<Anything>(function); } \
  [[gnu::ifunc("resolve_" #name)]] void name()
#define EXPORT_AS_IT_IS(name) EXPORT(name, simulated_cann::name)
#define EXPORT_OPERATOR(name)                                                               \
  EXPORT(aclnnWavetile##name##GetWorkspaceSize, aclnn##name##GetWorkspaceSize);             \
  aclnnStatus aclnnWavetile##name(void* workspace, uint64_t bytes, aclOpExecutor* executor, \
                                  aclrtStream stream) {                                     \
    return launch(aclnn##name, workspace, bytes, executor, stream);                         \
  }

namespace exported {
extern "C" {

EXPORT_AS_IT_IS(aclrtPointerGetAttributes);
EXPORT_AS_IT_IS(aclrtMalloc);
EXPORT_AS_IT_IS(aclrtFree);
EXPORT_AS_IT_IS(aclrtMemcpy);
EXPORT_AS_IT_IS(aclGetRecentErrMsg);
EXPORT_AS_IT_IS(aclDestroyTensor);
EXPORT_AS_IT_IS(aclSetAclOpExecutorRepeatable);
EXPORT_AS_IT_IS(aclDestroyAclOpExecutor);
EXPORT_OPERATOR(AsinGrad)
EXPORT_OPERATOR(InplaceSigmoid)
EXPORT_OPERATOR(InplaceSigmoidNearest)
EXPORT_OPERATOR(MatmulActivation)
EXPORT_OPERATOR(OptimizedTransducerV2)

aclTensor* aclCreateTensor(const int64_t* shape, uint64_t rank, aclDataType type,
                           const int64_t* strides, int64_t offset, aclFormat format,
                           const int64_t* storage, uint64_t storage_rank, void* data) {
  if (reinterpret_cast<uintptr_t>(data) % 32 != 0) return nullptr;
  return simulated_cann::aclCreateTensor(shape, rank, type, strides, offset, format, storage,
                                         storage_rank, data);
}

aclError aclrtGetDevice(int32_t* device) {
  *device = current_device;
  return ACL_SUCCESS;
}

aclError aclrtSetDevice(int32_t device) {
  current_device = device;
  return ACL_SUCCESS;
}

aclError aclrtSynchronizeStream(aclrtStream /*stream*/) {
  ++record.waits;
  return ACL_SUCCESS;
}

StandInRecord* stand_in_record() { return &record; }

void* stand_in_allocate(const void* contents, size_t bytes) {
  void* const memory = AscendC::GmAlloc(bytes);
  simulated_cann::aclrtMemcpy(memory, bytes, contents, bytes, ACL_MEMCPY_HOST_TO_DEVICE);
  return memory;
}
}
}  // namespace exported
