// Happens-before order between pipes. Instructions are simulated in program order, which hides a
// missing synchronisation. Vector clocks find it, whatever the timing would have been.
#pragma once

#include <algorithm>
#include <array>
#include <map>

#include "wavetile/sim/operands.h"

namespace wavetile::sim {

inline constexpr std::size_t pipe_count = 7;

constexpr std::size_t index_of(Pipe pipe) { return static_cast<std::size_t>(pipe); }

/// For each pipe of a core, how many of its instructions are known to have finished.
using VectorClock = std::array<std::uint64_t, pipe_count>;

inline void merge(VectorClock& clock, const VectorClock& other) {
  for (std::size_t i = 0; i < pipe_count; ++i) clock[i] = std::max(clock[i], other[i]);
}

/// Vector clocks by the index of their core. Nothing is known of a core that is absent.
using CoreClocks = std::map<std::uint32_t, VectorClock>;

/// An instruction as it was issued. `number` counts from 1 on its pipe, and 0 is no instruction.
struct Issued {
  Pipe pipe = Pipe::scalar;
  std::uint64_t number = 0;
  Instruction at{"", Site()};
};

/// The vector clock of each pipe of one core.
class PipeClocks {
 public:
  explicit PipeClocks(bool has_auto_sync) : auto_sync(has_auto_sync) {}

  Issued issue(Pipe pipe, const Instruction& at) {
    wait(pipe, before_dispatch());
    const Issued issued{pipe, ++issued_[index_of(pipe)], at};
    // The compiler's auto-sync puts a barrier between vector instructions, but not between copies.
    if (pipe == Pipe::scalar || (pipe == Pipe::vector && auto_sync)) barrier(pipe);
    return issued;
  }

  /// Whether `earlier` finishes before the instruction that was last issued on `pipe` starts.
  bool precedes(const Issued& earlier, Pipe pipe) const {
    return earlier.number <= finished_[index_of(pipe)][index_of(earlier.pipe)];
  }

  const VectorClock& finished_before(Pipe pipe) const { return finished_[index_of(pipe)]; }

  /// Returns what has finished by the time that a flag, set now on `pipe`, fires.
  VectorClock signal(Pipe pipe) const {
    VectorClock clock = finished_[index_of(pipe)];
    merge(clock, before_dispatch());
    clock[index_of(pipe)] = issued_[index_of(pipe)];
    return clock;
  }

  void wait(Pipe pipe, const VectorClock& signal) { merge(finished_[index_of(pipe)], signal); }
  void barrier(Pipe pipe) { finished_[index_of(pipe)][index_of(pipe)] = issued_[index_of(pipe)]; }
  void barrier_on_all() { finished_.fill(issued_); }

  bool auto_sync;

 private:
  /// The scalar pipe dispatches every instruction, so what it has waited for precedes them all. Its
  /// own accesses do so only through the flags that auto-sync adds.
  VectorClock before_dispatch() const {
    VectorClock clock = finished_[index_of(Pipe::scalar)];
    if (!auto_sync) clock[index_of(Pipe::scalar)] = 0;
    return clock;
  }

  VectorClock issued_{};
  std::array<VectorClock, pipe_count> finished_{};
};

}  // namespace wavetile::sim
