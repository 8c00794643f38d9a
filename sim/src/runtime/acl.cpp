#include "acl/acl.h"

#include <unistd.h>

#include <csignal>
#include <string_view>

#include "checks/unwritten_memory.h"
#include "machine/memory.h"
#include "machine/pedantic.h"
#include "machine/text.h"
#include "runtime/status.h"
#include "wavetile/sim/simulator.h"

namespace wavetile::sim {
namespace {

struct sigaction earlier_handler;
bool is_initialised = false;

/// When it returns, the access is repeated, and the earlier handler gets that signal.
void explain_crash(int signal, siginfo_t* info, void* /*context*/) {
  if (is_device_address(reinterpret_cast<std::uintptr_t>(info->si_addr))) {
    constexpr std::string_view reason =
        "wavetile sim: device memory was dereferenced directly; the host must use aclrtMemcpy, and "
        "a kernel a GlobalTensor\n";
    [[maybe_unused]] const auto written = write(STDERR_FILENO, reason.data(), reason.size());
  }
  sigaction(signal, &earlier_handler, nullptr);
}

template <class... Parts>
aclError status_unless(bool condition, const Parts&... reason) {
  if (!condition) recent_error() = text(reason...);
  return condition ? ACL_SUCCESS : ACL_ERROR_INVALID_PARAM;
}

/// Returns the bytes of one side of a copy. `nullopt` means that it is host memory.
std::optional<Bytes> side_of_copy(const void* pointer, std::size_t count, bool is_on_device) {
  const auto address = reinterpret_cast<std::uintptr_t>(pointer);
  if (is_on_device) return device_bytes(address, count);
  if (address == 0 || find_allocation(address, 1))
    throw Fault("aclrtMemcpy: the host's side is not host memory");
  return std::nullopt;
}

}  // namespace

std::string& recent_error() {
  thread_local std::string reason;
  return reason;
}

}  // namespace wavetile::sim

inline namespace simulated_cann {

namespace sim = wavetile::sim;

aclError aclInit(const char* /*configPath*/) {
  if (sim::is_initialised) return sim::status_unless(false, "aclInit was already called");
  struct sigaction handler {};
  handler.sa_sigaction = sim::explain_crash;
  handler.sa_flags = SA_SIGINFO;
  sigaction(SIGSEGV, &handler, &sim::earlier_handler);
  sim::is_initialised = true;
  return ACL_SUCCESS;
}

aclError aclFinalize() {
  if (!sim::is_initialised) {
    return sim::status_unless(!sim::enforces(sim::settings(), sim::Rule::init_before_finalize),
                              "aclInit was not called");
  }
  sigaction(SIGSEGV, &sim::earlier_handler, nullptr);
  sim::is_initialised = false;
  return ACL_SUCCESS;
}

const char* aclrtGetSocName() { return wavetile::sim::settings().soc.name.data(); }

aclError aclrtGetDevice(int32_t* deviceId) {
  if (deviceId != nullptr) *deviceId = 0;
  return sim::status_unless(deviceId != nullptr, "aclrtGetDevice was given a null pointer");
}

aclError aclrtSetDevice(int32_t deviceId) {
  return sim::status_unless(deviceId == 0, "the device is ", deviceId,
                            "; the simulator has only device 0");
}

aclError aclrtResetDevice(int32_t deviceId) { return aclrtSetDevice(deviceId); }

aclError aclrtCreateContext(aclrtContext* context, int32_t deviceId) {
  static char only_context;
  if (context == nullptr)
    return sim::status_unless(false, "aclrtCreateContext was given a null pointer");
  *context = &only_context;
  return aclrtSetDevice(deviceId);
}

aclError aclrtSetCurrentContext(aclrtContext context) {
  return sim::status_unless(context != nullptr, "the context is null");
}
aclError aclrtDestroyContext(aclrtContext context) { return aclrtSetCurrentContext(context); }
aclError aclrtSynchronizeDevice() { return ACL_SUCCESS; }

aclError aclrtCreateStream(aclrtStream* stream) {
  static char only_stream;  // Every call has finished when it returns, so streams are all alike.
  if (stream != nullptr) *stream = &only_stream;
  return sim::status_unless(stream != nullptr, "aclrtCreateStream was given a null pointer");
}

aclError aclrtDestroyStream(aclrtStream stream) {
  return sim::status_unless(stream != nullptr, "the default stream cannot be destroyed");
}

aclError aclrtSynchronizeStream(aclrtStream /*stream*/) { return ACL_SUCCESS; }

aclError aclrtCreateEvent(aclrtEvent* event) {
  static char only_event;  // No work is ever pending, so events are all alike too.
  if (event != nullptr) *event = &only_event;
  return sim::status_unless(event != nullptr, "aclrtCreateEvent was given a null pointer");
}

aclError aclrtMalloc(void** devPtr, size_t size, aclrtMemMallocPolicy /*policy*/) {
  if (devPtr == nullptr || size == 0) {
    return sim::status_unless(false,
                              "aclrtMalloc needs a place for the pointer, and a size above 0");
  }
  return sim::status_of(ACL_ERROR_INVALID_PARAM,
                        [&] { *devPtr = sim::allocate_device_memory(size); });
}

aclError aclrtFree(void* devPtr) {
  return sim::status_unless(sim::free_device_memory(devPtr),
                            "aclrtFree was not given a live allocation");
}

aclError aclrtMallocHost(void** hostPtr, size_t size) {
  if (hostPtr == nullptr || size == 0)
    return sim::status_unless(false,
                              "aclrtMallocHost needs a place for the pointer, and a size above 0");
  return sim::status_of(ACL_ERROR_BAD_ALLOC, [&] { *hostPtr = new std::byte[size](); });
}

aclError aclrtFreeHost(void* hostPtr) {
  if (hostPtr == nullptr || sim::find_allocation(reinterpret_cast<std::uintptr_t>(hostPtr), 1))
    return sim::status_unless(false, "aclrtFreeHost was not given host memory");
  delete[] static_cast<std::byte*>(hostPtr);
  return ACL_SUCCESS;
}

aclError aclrtMemset(void* devPtr, size_t maxCount, int32_t value, size_t count) {
  const std::vector<std::uint8_t> bytes(count, static_cast<std::uint8_t>(value));
  const bool is_on_device =
      sim::find_allocation(reinterpret_cast<std::uintptr_t>(devPtr), 1) != nullptr;
  return aclrtMemcpy(devPtr, maxCount, bytes.data(), count,
                     is_on_device ? ACL_MEMCPY_HOST_TO_DEVICE : ACL_MEMCPY_HOST_TO_HOST);
}

aclError aclrtPointerGetAttributes(const void* ptr, aclrtPtrAttributes* attributes) {
  if (attributes == nullptr)
    return sim::status_unless(false, "aclrtPointerGetAttributes was given a null pointer");
  const bool is_on_device =
      sim::find_allocation(reinterpret_cast<std::uintptr_t>(ptr), 1) != nullptr;
  *attributes = {};
  attributes->location.type =
      is_on_device ? ACL_MEM_LOCATION_TYPE_DEVICE : ACL_MEM_LOCATION_TYPE_UNREGISTERED;
  return ACL_SUCCESS;
}

aclError aclrtMemcpy(void* dst, size_t destMax, const void* src, size_t count,
                     aclrtMemcpyKind kind) {
  if (count == 0) return ACL_SUCCESS;
  return sim::status_of(ACL_ERROR_INVALID_PARAM, [&] {
    if (count > destMax) throw sim::Fault("aclrtMemcpy: count exceeds destMax");
    const sim::OpenMemory open;
    const std::optional<sim::Bytes> to = sim::side_of_copy(
        dst, count, kind == ACL_MEMCPY_HOST_TO_DEVICE || kind == ACL_MEMCPY_DEVICE_TO_DEVICE);
    const std::optional<sim::Bytes> from =
        sim::side_of_copy(src, count, kind >= ACL_MEMCPY_DEVICE_TO_HOST);
    if (to) return from ? to->assign(*from, count) : to->assign(src, count);
    if (from) sim::checks::UnwrittenMemory::on_copy_to_host(*from, count);
    std::memcpy(dst, from ? from->values : src, count);
  });
}

aclError aclrtMemcpyAsync(void* dst, size_t destMax, const void* src, size_t count,
                          aclrtMemcpyKind kind, aclrtStream /*stream*/) {
  return aclrtMemcpy(dst, destMax, src, count, kind);
}

float aclFloat16ToFloat(aclFloat16 value) {
  return static_cast<float>(sim::decode(sim::Type::half, &value));
}

aclFloat16 aclFloatToFloat16(float value) {
  aclFloat16 bits = 0;
  sim::encode(sim::Type::half, value, sim::Rounding::nearest_even, &bits);
  return bits;
}

const char* aclGetRecentErrMsg() { return sim::recent_error().c_str(); }

}  // namespace simulated_cann
