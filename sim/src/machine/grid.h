// What the cores of a launch share. Only one of them runs at a time, so none of it needs a lock.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <tuple>

#include "machine/access_history.h"
#include "machine/memory.h"
#include "wavetile/sim/simulator.h"

namespace wavetile::sim {

struct Program;

/// The modes of a core that outlive its kernel. Each is the instruction that set it.
struct Modes {
  std::optional<Instruction> atomic;
  std::optional<Instruction> counter_mode;
  std::optional<Instruction> mask;
};

struct Grid {
  /// A line that SetValue has changed in a core's data cache, but not yet in GM.
  struct DirtyLine {
    std::uint32_t core;
    Instruction dirtied_at;
  };
  /// What carries a signal between cores, and then the sender and the receiver.
  using Channel = std::tuple<std::uintptr_t, std::uint32_t, std::uint32_t>;

  std::uint32_t cores_per_block() const { return type == KernelType::cube_and_two_vectors ? 2 : 1; }
  std::uint32_t cores() const { return blocks * cores_per_block(); }
  bool in_workspace(std::uintptr_t address) const {
    if (user_workspace && user_workspace->begin() <= address && address < user_workspace->end())
      return true;
    return address - reinterpret_cast<std::uintptr_t>(workspace.data()) < workspace.size();
  }

  Settings settings;
  std::uint32_t blocks;
  std::span<std::uint8_t> workspace;
  std::uint64_t tiling_key;
  /// Unknown unless the launch or the kernel declares it.
  std::optional<KernelType> type;
  bool is_probe = false;
  /// What the last launch left in any core. No block is tied to a core, so each block finds it.
  Modes inherited{};
  Modes leftovers{};
  std::uint64_t instructions = 0;
  std::uint64_t recorded_instructions = 0;  ///< Those that are not the scalar unit's.
  /// Without auto-sync, the orders that it would have added, by the line that lacks each.
  std::map<std::tuple<std::string_view, int, Pipe, Pipe>, Finding> missing_orders{};
  Program* program = nullptr;  ///< What the timing model will time. Null outside a trace.
  /// What a directly launched kernel has passed to GetUserWorkspace.
  std::shared_ptr<Allocation> user_workspace{};
  /// The last REGIST_MATMUL_OBJ that any core has reached.
  std::optional<Instruction> matmul_registered_at{};
  /// The last core to have ended without reaching one.
  std::optional<std::uint32_t> ended_without_matmul{};
  GmHistory gm_history{};
  std::multimap<std::uintptr_t, DirtyLine> dirty_lines{};  ///< By address.
  /// The signals that have been sent, and that no wait has taken.
  std::map<Channel, std::deque<CoreClocks>> pending_signals{};
  /// For each cross-core flag, how many cores form a group that sets it together.
  std::map<std::uint32_t, std::uint32_t> flag_group_sizes{};
};

}  // namespace wavetile::sim
