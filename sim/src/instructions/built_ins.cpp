// What the vendor's compiler and runtime tell a kernel, or are told by it.
#include "checks/all_checks.h"
#include "machine/supervisor.h"
#include "timing/recorder.h"

namespace wavetile::sim {

bool may_print() { return !Core::is_in_launch() || !Core::current().grid.is_probe; }

void declare_system_workspace(const void* address) {
  Core::current().grid.given_workspace = static_cast<const std::uint8_t*>(address);
}

// Without `__kfc_workspace__`, the simulator keeps the system's part of the workspace elsewhere.
std::uint8_t* user_workspace(std::uint8_t* workspace, const Site& site) {
  Grid& grid = Core::current().grid;
  grid.user_workspace = find_allocation(reinterpret_cast<std::uintptr_t>(workspace), 1);
  const bool has_system_part = workspace != nullptr && workspace == grid.given_workspace;
  if (has_system_part)
    notify(Core::current(), event::SystemWorkspaceUsed{{"GetUserWorkspace", site}});
  return workspace + (has_system_part ? system_workspace_bytes : 0);
}

std::uint8_t* system_workspace() { return Core::current().grid.workspace.data(); }
std::uint64_t tiling_key() { return Core::current().grid.tiling_key; }
bool tiling_key_is(std::uint64_t key) {
  Grid& grid = Core::current().grid;
  grid.has_matched_key = grid.has_matched_key.value_or(false) || key == grid.tiling_key;
  return key == grid.tiling_key;
}
std::uint32_t block_index() {
  const Core& core = Core::current();
  return core.is_cube() ? core.block() : core.index;
}
std::uint32_t block_count() { return Core::current().grid.blocks; }
std::uint32_t cores_per_block() {
  const Core& core = Core::current();
  return core.is_cube() ? 1 : core.grid.vector_cores_per_block();
}
CubeRegisters& cube_registers() { return Core::current().registers.cube; }

Site site_of_call(const void* return_address, const Site& otherwise) {
  return supervisor != nullptr ? supervisor->site_of(return_address) : otherwise;
}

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
