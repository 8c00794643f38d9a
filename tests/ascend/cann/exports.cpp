// The simulator behind CANN's C interface, for the ascend back end to find as it would find CANN.
// It has two devices, which share their memory.
#include <chrono>
#include <cstddef>
#include <cstdlib>

#include "aclnn_optimized_transducer.h"
#include "ascend/acl.h"
#include "stand_in.h"
#include "tikicpulib.h"

namespace {

using Anything = void (*)();
using Event = std::chrono::steady_clock::time_point;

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
#define EXPORT_OPERATOR_AS(exported_name, name)                                                  \
  EXPORT(aclnn##exported_name##GetWorkspaceSize, simulated_cann::aclnn##name##GetWorkspaceSize); \
  aclnnStatus aclnn##exported_name(void* workspace, uint64_t bytes, aclOpExecutor* executor,     \
                                   aclrtStream stream) {                                         \
    return launch(simulated_cann::aclnn##name, workspace, bytes, executor, stream);              \
  }
#define EXPORT_OPERATOR(name) EXPORT_OPERATOR_AS(Wavetile##name, name)

namespace exported {
extern "C" {

EXPORT_AS_IT_IS(aclInit);
EXPORT_AS_IT_IS(aclFinalize);
EXPORT_AS_IT_IS(aclrtResetDevice);
EXPORT_AS_IT_IS(aclrtCreateStream);
EXPORT_AS_IT_IS(aclrtDestroyStream);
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
EXPORT_OPERATOR(MatmulBias)
EXPORT_OPERATOR(OptimizedTransducer)
EXPORT_OPERATOR(OptimizedTransducerV2)

// Built-ins for `wavetile ascend check` to time. Only their arguments are true to life.
EXPORT_OPERATOR_AS(InplaceSigmoid, InplaceSigmoid)
EXPORT_OPERATOR_AS(Mul, AsinGrad)
EXPORT(aclnnMm, simulated_cann::aclnnMatmulBias);
aclnnStatus aclnnMmGetWorkspaceSize(const aclTensor* a, const aclTensor* b, const aclTensor* out,
                                    int8_t /*math_type*/, uint64_t* bytes,
                                    aclOpExecutor** executor) {
  return simulated_cann::aclnnMatmulBiasGetWorkspaceSize(a, b, nullptr, false, false, out, bytes,
                                                         executor);
}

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

aclError aclmdlRICaptureGetInfo(aclrtStream stream, aclmdlRICaptureStatus* status,
                                aclmdlRI* /*graph*/) {
  if (stream == nullptr) return ACL_ERROR_INVALID_PARAM;
  *status =
      record.is_capturing ? ACL_MODEL_RI_CAPTURE_STATUS_ACTIVE : ACL_MODEL_RI_CAPTURE_STATUS_NONE;
  return ACL_SUCCESS;
}

// STAND_IN_CHIP may name a chip that the simulator lacks. If it is empty, there is no NPU.
const char* aclrtGetSocName() {
  const char* chip = std::getenv("STAND_IN_CHIP");
  if (chip == nullptr) return simulated_cann::aclrtGetSocName();
  return *chip != '\0' ? chip : nullptr;
}

// Work is done by the time that a launch returns, so the host's clock serves.
aclError aclrtCreateEvent(Event** event) {
  *event = new Event;
  return ACL_SUCCESS;
}

aclError aclrtDestroyEvent(Event* event) {
  delete event;
  return ACL_SUCCESS;
}

aclError aclrtRecordEvent(Event* event, aclrtStream /*stream*/) {
  *event = Event::clock::now();
  return ACL_SUCCESS;
}

aclError aclrtEventElapsedTime(float* milliseconds, const Event* start, const Event* end) {
  *milliseconds = std::chrono::duration<float, std::milli>(*end - *start).count();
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
