// What the vendor's compiler and runtime tell a kernel, or are told by it.
#include "machine/core.h"

namespace wavetile::sim {

void declare_kernel_type(KernelType type) { Core::current().grid.type = type; }

void declare_workspace(const void* address) {
  Core::current().grid.user_workspace =
      find_allocation(reinterpret_cast<std::uintptr_t>(address), 1);
}

std::uint8_t* system_workspace() { return Core::current().grid.workspace.data(); }
std::uint64_t tiling_key() { return Core::current().grid.tiling_key; }
std::uint32_t block_index() { return Core::current().index; }
std::uint32_t block_count() { return Core::current().grid.blocks; }
std::uint32_t cores_per_block() { return Core::current().grid.cores_per_block(); }

}  // namespace wavetile::sim
