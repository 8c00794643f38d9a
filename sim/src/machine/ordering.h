// Happens-before order between a core's pipes. Instructions are simulated in program order, which
// hides a missing synchronisation; vector clocks find it whatever the timing would have been.
#pragma once

#include <algorithm>
#include <array>
#include <map>

#include "wavetile/sim/instructions.h"

namespace wavetile::sim {

inline constexpr std::size_t pipe_count = 4;

constexpr std::size_t index_of(Pipe pipe) { return static_cast<std::size_t>(pipe); }

/// For each pipe, how many of its instructions are known to have finished.
using Clock = std::array<std::uint64_t, pipe_count>;

inline void merge(Clock& clock, const Clock& other) {
  for (std::size_t i = 0; i < pipe_count; ++i) clock[i] = std::max(clock[i], other[i]);
}

/// A clock for each core that something is known of.
using Knowledge = std::map<std::uint32_t, Clock>;

/// An instruction as it was issued. `number` counts from 1 on its pipe, and 0 is no instruction.
struct Issued {
  Pipe pipe = Pipe::scalar;
  std::uint64_t number = 0;
  Instruction at{"", Site()};
};

class Ordering {
 public:
  Issued issue(Pipe pipe, const Instruction& at) {
    // The scalar pipe hands out the instructions, so what it has waited for is over for all.
    wait(pipe, finished_[index_of(Pipe::scalar)]);
    const Issued issued{pipe, ++issued_[index_of(pipe)], at};
    // The compiler puts a barrier between vector instructions. Copies may overtake each other.
    if (pipe == Pipe::scalar || pipe == Pipe::vector) drain(pipe);
    return issued;
  }

  /// Whether `earlier` is over before the instruction that was last issued on `pipe` starts.
  bool precedes(const Issued& earlier, Pipe pipe) const {
    return earlier.number <= finished_[index_of(pipe)][index_of(earlier.pipe)];
  }

  const Clock& finished_before(Pipe pipe) const { return finished_[index_of(pipe)]; }

  /// What is over when a flag set now on `pipe` fires.
  Clock signal(Pipe pipe) const {
    Clock clock = finished_[index_of(pipe)];
    merge(clock, finished_[index_of(Pipe::scalar)]);
    clock[index_of(pipe)] = issued_[index_of(pipe)];
    return clock;
  }

  void wait(Pipe pipe, const Clock& signal) { merge(finished_[index_of(pipe)], signal); }
  void drain(Pipe pipe) { finished_[index_of(pipe)][index_of(pipe)] = issued_[index_of(pipe)]; }
  void drain_all() { finished_.fill(issued_); }

 private:
  Clock issued_{};
  std::array<Clock, pipe_count> finished_{};
};

}  // namespace wavetile::sim
