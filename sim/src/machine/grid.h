// What the cores of a launch share. Only one of them runs at a time, so none of it needs a lock.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <tuple>

#include "machine/access_history.h"
#include "machine/footprint.h"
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
  bool is_cube_probe() const { return probed != nullptr && type == KernelType::cube_only; }
  bool has_both_kinds() const { return is_mixed(type) || is_mixed(declared_type); }
  static bool is_mixed(const std::optional<KernelType>& kind) {
    return kind == KernelType::cube_and_two_vectors || kind == KernelType::cube_and_one_vector;
  }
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
  /// What the launch or the kernel has declared. Matmul may have changed `type` since.
  std::optional<KernelType> declared_type = type;
  bool starts_blocks_together = true;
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
  /// What such a kernel has taken as its `__kfc_workspace__`.
  const std::uint8_t* given_workspace = nullptr;
  /// Whether any TILING_KEY_IS has been true. It is `nullopt` until one is tested.
  std::optional<bool> has_matched_key{};
  Footprint footprint{};
  /// What instructions have left out of GM. Unless something writes it, it is unwritten at the end.
  RangeSet omitted{};

  // A launch runs one kind of core, vector or cube. checks/core_kinds.h looks after the other kind.
  bool has_asked_core_type = false;
  /// The first lines that the preprocessor gives to only one kind.
  std::optional<Site> cube_code{};
  std::optional<Site> vector_code{};
  /// The last SyncAll<false>, which both kinds must reach, and how many of those a core has.
  std::optional<Instruction> joint_barrier{};
  std::uint64_t joint_barriers = 0;
  bool has_missed_joint_barrier = false;
  /// The lines at which the cores have done something that others can see.
  std::set<std::pair<const char*, int>> effect_lines{};
  /// If it is not null, these cores are of the kind that this other launch has left out.
  const Grid* probed = nullptr;
  /// What a probe has found where it stores. A store through a pointer can only be undone.
  std::map<std::uint8_t*, std::uint8_t> before_probe{};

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
