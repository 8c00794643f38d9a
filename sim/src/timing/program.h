// What the cores of a launch asked their pipes to do, before any of it has a time.
#pragma once

#include <deque>

#include "timing/memory_system.h"
#include "wavetile/sim/trace.h"

namespace wavetile::sim {

/// For each pipe of a core, a number of its steps.
using StepCounts = std::array<std::uint32_t, unit_count>;

struct Step {
  /// Two vector cores share a cube core, which works for one at a time.
  enum class Lock : std::uint8_t { none, acquire, release };

  Instruction at;
  StepCounts after{};  ///< The steps that must finish before it starts.
  double cycles = 0;   ///< Besides its transfer.
  Transfer transfer{};
  /// The instructions that the scalar unit has dispatched since its own last step.
  std::uint32_t dispatches = 0;
  std::uint8_t buffer = 0;
  Lock cube_lock = Lock::none;
};

/// One vector core's steps, with those that it asks of its cube core. Blocks beyond the number of
/// cores follow on in the same lists.
struct CoreProgram {
  std::deque<Step>& steps_of(Unit unit) { return steps[index_of(unit)]; }
  std::uint32_t count(Unit unit) const {
    return static_cast<std::uint32_t>(steps[index_of(unit)].size());
  }

  std::array<std::deque<Step>, unit_count> steps;
  std::uint32_t cube_core = 0;
  std::uint64_t unified_buffer_used = 0;
};

struct Program {
  MemorySystem& memory;
  std::deque<CoreProgram> cores{};
};

}  // namespace wavetile::sim
