#include "acl/acl.h"

#include <unistd.h>

#include <csignal>
#include <deque>
#include <mutex>
#include <string_view>
#include <utility>

#include "machine/memory.h"
#include "machine/pedantic.h"
#include "machine/text.h"
#include "runtime/host_memory.h"
#include "runtime/status.h"
#include "runtime/streams.h"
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

/// Returns an address that no other stream or event has.
void* new_handle() {
  static std::mutex mutex;
  static std::deque<char> handles;
  const std::lock_guard lock(mutex);
  return &handles.emplace_back();
}

/// Without `stream`, the copy is done at once, whatever is queued.
aclError copy(void* dst, std::size_t room, const void* src, std::size_t count, aclrtMemcpyKind kind,
              const std::optional<aclrtStream>& stream, const HostCall& call) {
  if (count == 0) return ACL_SUCCESS;
  return status_of(ACL_ERROR_INVALID_PARAM, [&] {
    if (count > room) throw Fault("aclrtMemcpy: count exceeds destMax");
    const OpenMemory open;
    const std::optional<Bytes> to = side_of_copy(
        dst, count, kind == ACL_MEMCPY_HOST_TO_DEVICE || kind == ACL_MEMCPY_DEVICE_TO_DEVICE);
    const std::optional<Bytes> from = side_of_copy(src, count, kind >= ACL_MEMCPY_DEVICE_TO_HOST);
    const auto source = reinterpret_cast<std::uintptr_t>(src);
    const auto destination = reinterpret_cast<std::uintptr_t>(dst);
    Footprint footprint;
    footprint.read.add(source, source + count);
    footprint.written.add(destination, destination + count);
    stream ? enqueue(*stream, call, footprint) : require_no_pending_task(call, footprint);

    if (to) {
      from ? to->assign(*from, count) : to->assign(src, count);
    } else if (from) {
      copy_to_host(dst, source, count, call);
    } else {
      std::memmove(dst, src, count);
    }
    if (!stream || (to && from)) return;
    // With pageable memory, the call returns only when the copy is done.
    const void* on_host = to ? src : dst;
    is_pinned(on_host) ? watch_on_host(on_host, count) : wait_for_stream(*stream);
  });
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

aclError aclrtResetDevice(int32_t deviceId) {
  sim::wait_for_device();
  return aclrtSetDevice(deviceId);
}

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
aclError aclrtSynchronizeDevice() {
  sim::wait_for_device();
  return ACL_SUCCESS;
}

aclError aclrtCreateStream(aclrtStream* stream) {
  if (stream != nullptr) *stream = sim::new_handle();
  return sim::status_unless(stream != nullptr, "aclrtCreateStream was given a null pointer");
}

aclError aclrtDestroyStream(aclrtStream stream) {
  if (stream != nullptr) sim::destroy_stream(stream);
  return sim::status_unless(stream != nullptr, "the default stream cannot be destroyed");
}

aclError aclrtSynchronizeStream(aclrtStream stream) {
  sim::wait_for_stream(stream);
  return ACL_SUCCESS;
}

aclError aclrtCreateEvent(aclrtEvent* event) {
  if (event != nullptr) *event = sim::new_handle();
  return sim::status_unless(event != nullptr, "aclrtCreateEvent was given a null pointer");
}

aclError aclrtRecordEvent(aclrtEvent event, aclrtStream stream) {
  sim::record_event(event, stream);
  return ACL_SUCCESS;
}

aclError aclrtStreamWaitEvent(aclrtStream stream, aclrtEvent event) {
  sim::make_stream_wait(stream, event);
  return ACL_SUCCESS;
}

aclError aclrtSynchronizeEvent(aclrtEvent event) {
  sim::wait_for_event(event);
  return ACL_SUCCESS;
}

aclError aclrtMalloc(void** devPtr, size_t size, aclrtMemMallocPolicy /*policy*/) {
  if (devPtr == nullptr || size == 0) {
    return sim::status_unless(false,
                              "aclrtMalloc needs a place for the pointer, and a size above 0");
  }
  const void* caller = __builtin_return_address(0);
  return sim::status_of(ACL_ERROR_INVALID_PARAM, [&] {
    *devPtr = sim::allocate_device_memory(size);
    sim::find_allocation(reinterpret_cast<std::uintptr_t>(*devPtr), 1)->allocated_by = caller;
  });
}

aclError aclrtFree(void* devPtr) {
  const sim::HostCall call{"aclrtFree", __builtin_return_address(0)};
  return sim::status_of(ACL_ERROR_INVALID_PARAM, [&] {
    sim::Footprint all;
    if (const auto allocation = sim::find_allocation(reinterpret_cast<std::uintptr_t>(devPtr), 1))
      all.written.add(allocation->begin(), allocation->end());
    sim::require_no_pending_task(call, all);
    if (!sim::free_device_memory(devPtr))
      throw sim::Fault("aclrtFree was not given a live allocation");
  });
}

aclError aclrtMallocHost(void** hostPtr, size_t size) {
  if (hostPtr == nullptr || size == 0)
    return sim::status_unless(false,
                              "aclrtMallocHost needs a place for the pointer, and a size above 0");
  return sim::status_of(ACL_ERROR_BAD_ALLOC, [&] { *hostPtr = sim::allocate_pinned(size); });
}

aclError aclrtFreeHost(void* hostPtr) {
  const sim::HostCall call{"aclrtFreeHost", __builtin_return_address(0)};
  return sim::status_of(ACL_ERROR_INVALID_PARAM, [&] {
    if (!sim::free_pinned(hostPtr, call))
      throw sim::Fault("aclrtFreeHost was not given host memory from aclrtMallocHost");
  });
}

aclError aclrtMemset(void* devPtr, size_t maxCount, int32_t value, size_t count) {
  const std::vector<std::uint8_t> bytes(count, static_cast<std::uint8_t>(value));
  const bool is_on_device =
      sim::find_allocation(reinterpret_cast<std::uintptr_t>(devPtr), 1) != nullptr;
  return sim::copy(devPtr, maxCount, bytes.data(), count,
                   is_on_device ? ACL_MEMCPY_HOST_TO_DEVICE : ACL_MEMCPY_HOST_TO_HOST, std::nullopt,
                   {"aclrtMemset", __builtin_return_address(0)});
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
  return sim::copy(dst, destMax, src, count, kind, std::nullopt,
                   {"aclrtMemcpy", __builtin_return_address(0)});
}

aclError aclrtMemcpyAsync(void* dst, size_t destMax, const void* src, size_t count,
                          aclrtMemcpyKind kind, aclrtStream stream) {
  return sim::copy(dst, destMax, src, count, kind, stream,
                   {"aclrtMemcpyAsync", __builtin_return_address(0)});
}

float aclFloat16ToFloat(aclFloat16 value) {
  return static_cast<float>(sim::decode(sim::Type::half, &value));
}

aclFloat16 aclFloatToFloat16(float value) {
  aclFloat16 bits = 0;
  sim::encode(sim::Type::half, value, sim::Rounding::nearest_even, &bits);
  return bits;
}

aclError aclrtPeekAtLastError(aclrtLastErrLevel /*level*/) { return sim::last_status; }
aclError aclrtGetLastError(aclrtLastErrLevel /*level*/) {
  return std::exchange(sim::last_status, ACL_SUCCESS);
}
const char* aclGetRecentErrMsg() { return sim::recent_error().c_str(); }

}  // namespace simulated_cann
