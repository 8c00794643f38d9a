// What the cores of a launch asked their pipes to do, before any of it has a time.
#pragma once

#include <deque>

#include "timing/memory_system.h"
#include "wavetile/sim/trace.h"

namespace wavetile::sim {

/// A core has a list of steps for each of the first units. A cube core keeps those of its S and its
/// MTE3 where a vector core does.
inline constexpr std::size_t step_lists = index_of(Unit::cube_scalar);
/// For each of those lists, a number of its steps.
using StepCounts = std::array<std::uint32_t, step_lists>;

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
  /// Under a unit flag, the step that `after` names for this unit need only have started, and this
  /// one ends no earlier.
  std::optional<Unit> trails{};
  // The numbers of signals between cores, or 0.
  std::uint32_t sends = 0;
  std::uint32_t awaits = 0;
};

/// One core's steps. A vector core's include those that its Matmul asks of its cube core. Blocks
/// beyond the number of cores follow on in the same lists.
struct CoreProgram {
  std::deque<Step>& steps_of(Unit unit) { return steps[index_of(unit)]; }
  std::uint32_t count(Unit unit) const {
    return static_cast<std::uint32_t>(steps[index_of(unit)].size());
  }

  std::array<std::deque<Step>, step_lists> steps;
  std::uint32_t cube_core = 0;
  bool is_cube = false;
  std::uint64_t unified_buffer_used = 0;
};

struct Program {
  struct Signal {
    std::uint32_t senders;
    double latency;  ///< From the end of the last step that sends it.
  };

  MemorySystem& memory;
  std::deque<CoreProgram> cores{};
  std::vector<Signal> signals{Signal{}};  ///< By their numbers.
};

}  // namespace wavetile::sim
