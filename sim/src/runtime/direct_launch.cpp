#include <iostream>

#include "machine/memory.h"
#include "machine/pedantic.h"
#include "runtime/launch.h"
#include "runtime/streams.h"
#include "tikicpulib.h"
#include "timing/timeline.h"

namespace wavetile::sim {
namespace {

void explain_keeping(const char* path, const char* reason) {
  std::cerr << "wavetile sim: " << path << " is kept as it was, since " << reason << '\n';
}

Footprint run_directly(const char* name, std::uint32_t blocks,
                       const std::function<void()>& kernel) {
  thread_local std::optional<Trace> requested;
  const char* path = std::getenv("WAVETILE_SIM_TRACE");
  if (path != nullptr && *path != '\0' && active_trace() == nullptr) {
    // A bad ending or folder is refused before the work.
    requested.emplace().render(path);
    if (!std::filesystem::exists(path)) {
      requested->save(path);
      std::filesystem::remove(path);
    }
  }
  const bool saves = requested && path != nullptr;

  const std::unique_ptr<void, bool (*)(const void*)> workspace(
      allocate_device_memory(system_workspace_bytes), free_device_memory);
  direct_launch_details().name = name;
  const OpenMemory open;
  find_direct_writes();
  Footprint footprint;
  try {
    footprint = run_launch(blocks, kernel,
                           {static_cast<std::uint8_t*>(workspace.get()), system_workspace_bytes},
                           direct_launch_details())
                    .footprint;
  } catch (const Fault&) {
    if (saves && std::filesystem::exists(path)) explain_keeping(path, "the kernel has a fault");
    throw;
  }
  if (!enforces(settings(), Rule::no_plain_pointers)) find_direct_writes();
  // The next launch's own workspace may get the same addresses.
  const auto system = reinterpret_cast<std::uintptr_t>(workspace.get());
  footprint.forget(system, system + system_workspace_bytes);
  if (!saves) return footprint;
  std::cerr << describe(requested->launches().back(), requested->soc());
  is_protected(path) ? explain_keeping(path, "it is read-only") : requested->save(path);
  return footprint;
}

}  // namespace

LaunchDetails& direct_launch_details() {
  thread_local LaunchDetails details;
  return details;
}

void launch_directly(const char* name, std::uint32_t blocks, const std::function<void()>& kernel) {
  wait_for_device();
  run_directly(name, blocks, kernel);
}

void launch_on_stream(const char* name, std::uint32_t blocks, void* stream,
                      const std::function<void()>& kernel, const Site& site) {
  enqueue(stream, {text("the launch of ", name), site}, run_directly(name, blocks, kernel));
}

}  // namespace wavetile::sim

namespace AscendC {
inline namespace simulated {

void* GmAlloc(size_t bytes) { return sim::allocate_shared_memory(std::max<size_t>(bytes, 1)); }

void GmFree(void* pointer) {
  if (!sim::free_device_memory(pointer)) throw sim::Fault("GmFree was not given a live allocation");
}

void SetKernelMode(KernelMode mode) {
  constexpr sim::KernelType types[] = {sim::KernelType::cube_and_two_vectors,
                                       sim::KernelType::cube_only,
                                       sim::KernelType::vector_with_barrier};
  sim::direct_launch_details().type = types[static_cast<int>(mode)];
}

}  // namespace simulated
}  // namespace AscendC
