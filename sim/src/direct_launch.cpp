#include <iostream>

#include "memory.h"
#include "model/timeline.h"
#include "tikicpulib.h"

namespace wavetile::sim {

LaunchDetails& direct_launch_details() {
  thread_local LaunchDetails details;
  return details;
}

void launch_directly(const char* name, std::uint32_t blocks, const std::function<void()>& kernel) {
  thread_local std::optional<Trace> requested;
  const char* path = std::getenv("WAVETILE_SIM_TRACE");
  if (path != nullptr && *path != '\0' && active_trace() == nullptr) {
    requested.emplace();
    // So that a bad path is refused before the work. An earlier trace must outlive a fault.
    if (!std::filesystem::exists(path)) requested->save(path);
  }

  const std::unique_ptr<void, bool (*)(const void*)> workspace(
      allocate_device_memory(system_workspace_bytes), free_device_memory);
  direct_launch_details().name = name;
  find_host_writes();
  launch(blocks, kernel, {static_cast<std::uint8_t*>(workspace.get()), system_workspace_bytes},
         direct_launch_details());
  if (!requested || path == nullptr) return;
  std::cerr << describe(requested->launches().back(), requested->soc());
  requested->save(path);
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
