// What the cores of a launch share. Only one of them runs at a time, so none of it needs a lock.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <tuple>

#include "machine/access_history.h"
#include "machine/footprint.h"
#include "machine/memory.h"
#include "machine/signals.h"
#include "wavetile/sim/simulator.h"

namespace wavetile::sim {

struct Program;

/// The modes of a core that outlive its kernel. Each is the instruction that set it.
struct Modes {
  std::optional<Instruction> atomic;
  std::optional<Instruction> counter_mode;
  std::optional<Instruction> mask;
};

struct ModesByKind {
  Modes& of(bool is_cube) { return is_cube ? cube : vector; }

  Modes vector;
  Modes cube;
};

struct Grid {
  /// A line that SetValue has changed in a core's data cache, but not yet in GM.
  struct DirtyLine {
    std::uint32_t core;
    Instruction dirtied_at;
  };
  /// What carries a signal between cores, and the core that receives or else sends it.
  using Channel = std::pair<std::uintptr_t, std::uint32_t>;
  /// Each core of a block must reach REGIST_MATMUL_OBJ, or else none.
  struct MatmulRegistration {
    std::optional<Instruction> reached_at;
    std::optional<std::uint32_t> ended_without;
  };

  // The vector cores have the first indices, block by block, and the cube cores the rest.
  std::uint32_t vector_cores_per_block() const {
    return type == KernelType::cube_and_two_vectors ? 2 : type == KernelType::cube_only ? 0 : 1;
  }
  bool has_cube_cores() const { return type >= KernelType::cube_and_two_vectors; }
  bool is_mixed() const { return has_cube_cores() && type != KernelType::cube_only; }
  Cores vector_cores() const { return {0, blocks * vector_cores_per_block()}; }
  Cores cube_cores() const { return {vector_cores().end(), has_cube_cores() ? blocks : 0}; }
  Cores all_cores() const { return {0, cube_cores().end()}; }
  Cores vector_cores_of(std::uint32_t block) const {
    return {block * vector_cores_per_block(), vector_cores_per_block()};
  }
  Cores cube_cores_of(std::uint32_t block) const {
    return {cube_cores().first + block, has_cube_cores() ? 1U : 0U};
  }
  bool is_cube(std::uint32_t core) const { return core >= vector_cores().end(); }
  std::uint32_t block_of(std::uint32_t core) const {
    return is_cube(core) ? core - cube_cores().first
                         : core / std::max(vector_cores_per_block(), 1U);
  }
  /// How many blocks the chip runs at once. Further ones take turns on the same cores.
  std::uint32_t resident_blocks() const {
    return std::min(blocks, has_cube_cores() ? settings.soc.cube_cores : settings.soc.vector_cores);
  }
  /// Returns what a message calls the core.
  std::string name_of(std::uint32_t core) const {
    return is_cube(core) ? text("cube core ", block_of(core)) : text("core ", core);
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
  /// Without one, a block is a vector core. instructions/kernel_type.cpp says how one is chosen.
  std::optional<KernelType> type;
  bool is_type_declared = type.has_value();
  bool is_type_final = false;  ///< It is once the first core has had a turn.
  bool has_asked_core_type = false;
  /// Whether the kernel would do anything on cube cores. Null if its type has been inferred.
  std::function<bool()> has_cube_work{};
  /// These cores run only to answer that. They report nothing, and leave GM as it was.
  bool is_probe = false;
  bool starts_blocks_together = true;
  /// What the last launch left in any core of each kind. No block is tied to a core, so each block
  /// finds it.
  ModesByKind inherited{};
  ModesByKind leftovers{};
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

  std::set<std::uint32_t> ended_cores{};
  std::map<std::uint32_t, MatmulRegistration> matmul_registrations{};  ///< By block.
  bool cube_cores_use_gm = false;
  GmHistory gm_history{};
  std::multimap<std::uintptr_t, DirtyLine> dirty_lines{};  ///< By address.
  std::map<Channel, Signals> signals{};
  /// By the flag, its senders and its receivers.
  std::map<std::tuple<std::uint32_t, Cores, Cores>, FlagGroup> flag_groups{};
};

}  // namespace wavetile::sim
