// The runtime calls that a single-operator program makes. Work is done by the time a call returns,
// but the host must still wait for it as it would for the device.
#pragma once

#include <cstddef>
#include <cstdint>

// A real CANN may be in the same program, so no symbol here has the vendor's linkage name.
inline namespace simulated_cann {

using aclError = int;
using aclrtStream = void*;
using aclrtEvent = void*;
using aclrtContext = void*;
using aclmdlRI = void*;
using aclFloat16 = uint16_t;

inline constexpr aclError ACL_SUCCESS = 0;
inline constexpr aclError ACL_ERROR_NONE = 0;
inline constexpr aclError ACL_ERROR_INVALID_PARAM = 100000;
inline constexpr aclError ACL_ERROR_BAD_ALLOC = 200000;

enum aclDataType : int32_t {
  ACL_DT_UNDEFINED = -1,
  ACL_FLOAT = 0,
  ACL_FLOAT16 = 1,
  ACL_INT8 = 2,
  ACL_INT32 = 3,
  ACL_UINT8 = 4,
  ACL_INT16 = 6,
  ACL_INT64 = 9,
  ACL_DOUBLE = 11,
  ACL_BF16 = 27,
};
enum aclFormat : int32_t { ACL_FORMAT_ND = 2 };
enum aclrtMemMallocPolicy : int32_t {
  ACL_MEM_MALLOC_HUGE_FIRST,
  ACL_MEM_MALLOC_HUGE_ONLY,
  ACL_MEM_MALLOC_NORMAL_ONLY
};
enum aclrtMemcpyKind : int32_t {
  ACL_MEMCPY_HOST_TO_HOST,
  ACL_MEMCPY_HOST_TO_DEVICE,
  ACL_MEMCPY_DEVICE_TO_HOST,
  ACL_MEMCPY_DEVICE_TO_DEVICE
};
enum aclrtMemLocationType : int32_t {
  ACL_MEM_LOCATION_TYPE_DEVICE = 1,
  ACL_MEM_LOCATION_TYPE_UNREGISTERED = 2
};
enum aclmdlRICaptureStatus : int32_t {
  ACL_MODEL_RI_CAPTURE_STATUS_NONE,
  ACL_MODEL_RI_CAPTURE_STATUS_ACTIVE,
  ACL_MODEL_RI_CAPTURE_STATUS_INVALIDATED
};

struct aclrtMemLocation {
  uint32_t id;
  aclrtMemLocationType type;
};
struct aclrtPtrAttributes {
  aclrtMemLocation location;
  uint32_t pageSize;
  uint32_t rsv[4];
};

/// From here to aclFinalize, a crash from touching device memory on the host says so.
aclError aclInit(const char* configPath);
aclError aclFinalize();
const char* aclrtGetSocName();
aclError aclrtGetDevice(int32_t* deviceId);
aclError aclrtSetDevice(int32_t deviceId);
aclError aclrtResetDevice(int32_t deviceId);
aclError aclrtCreateContext(aclrtContext* context, int32_t deviceId);
aclError aclrtSetCurrentContext(aclrtContext context);
aclError aclrtDestroyContext(aclrtContext context);
aclError aclrtSynchronizeDevice();
aclError aclrtCreateStream(aclrtStream* stream);
aclError aclrtDestroyStream(aclrtStream stream);
aclError aclrtSynchronizeStream(aclrtStream stream);
// Nothing can start a capture here.
inline aclError aclmdlRICaptureGetInfo(aclrtStream /*stream*/, aclmdlRICaptureStatus* status,
                                       aclmdlRI* /*modelRI*/) {
  if (status != nullptr) *status = ACL_MODEL_RI_CAPTURE_STATUS_NONE;
  return ACL_SUCCESS;
}
/// The simulator keeps the cores' flags itself, so a kernel only passes this address back.
inline aclError aclrtGetHardwareSyncAddr(void** addr) {
  if (addr == nullptr) return ACL_ERROR_INVALID_PARAM;
  static char flags;
  *addr = &flags;
  return ACL_SUCCESS;
}
aclError aclrtCreateEvent(aclrtEvent* event);
aclError aclrtRecordEvent(aclrtEvent event, aclrtStream stream);
aclError aclrtStreamWaitEvent(aclrtStream stream, aclrtEvent event);
aclError aclrtSynchronizeEvent(aclrtEvent event);
inline aclError aclrtDestroyEvent(aclrtEvent /*event*/) { return ACL_SUCCESS; }

/// The address cannot be dereferenced on the host.
aclError aclrtMalloc(void** devPtr, size_t size, aclrtMemMallocPolicy policy);
aclError aclrtFree(void* devPtr);
aclError aclrtMallocHost(void** hostPtr, size_t size);
aclError aclrtFreeHost(void* hostPtr);
aclError aclrtMemset(void* devPtr, size_t maxCount, int32_t value, size_t count);
aclError aclrtPointerGetAttributes(const void* ptr, aclrtPtrAttributes* attributes);
/// Copying back bytes that nothing has written is an error.
aclError aclrtMemcpy(void* dst, size_t destMax, const void* src, size_t count,
                     aclrtMemcpyKind kind);
aclError aclrtMemcpyAsync(void* dst, size_t destMax, const void* src, size_t count,
                          aclrtMemcpyKind kind, aclrtStream stream);

float aclFloat16ToFloat(aclFloat16 value);
aclFloat16 aclFloatToFloat16(float value);

enum aclrtLastErrLevel : uint8_t { ACL_RT_THREAD_LEVEL };
/// The status of this thread's last failed call. The second also forgets it.
aclError aclrtPeekAtLastError(aclrtLastErrLevel level);
aclError aclrtGetLastError(aclrtLastErrLevel level);
/// Why this thread's last failed call failed.
const char* aclGetRecentErrMsg();

}  // namespace simulated_cann
