// What the vendor's compiler and runtime tell a kernel, or are told by it.
#include "checks/all_checks.h"
#include "timing/recorder.h"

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

void switch_off_auto_sync() { Core::current().clocks.auto_sync = false; }

std::int64_t narrowed(std::int64_t value, int bits, const char* field, const Instruction& at) {
  const std::int64_t held = value & ((std::int64_t{1} << bits) - 1);
  if (held != value) notify(Core::current(), event::ValueWraps{value, bits, field, at});
  return held;
}

void request::InitSocState::execute() const { check_request(*this).registers.reset_modes(); }

// A core has no clock until its launch has been modelled. Each call takes one tick, so that a loop
// that waits for a time ends, and is modelled as that long.
std::int64_t request::GetSystemCycle::execute() const {
  constexpr double ticks_per_microsecond = 50;
  Core& core = check_request(*this);
  core.issue(Pipe::scalar, at);
  if (core.recorder)
    core.recorder->add_cycles(core.grid.settings.soc.megahertz / ticks_per_microsecond);
  return ++core.registers.system_cycle;
}

}  // namespace wavetile::sim
