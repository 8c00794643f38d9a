// Finds a core in an endless loop that has no instruction in it, and so never reaches the limit.
#pragma once

#include <ctime>
#include <utility>

#include "machine/core.h"
#include "machine/supervisor.h"

namespace wavetile::sim {

class Watchdog {
 public:
  Watchdog(const Core& core, pthread_t thread) : core_(core), thread_(thread) {}

  /// Call it often while the core runs. A thread cannot be stopped by itself, so this does nothing
  /// unless a supervisor can end the program.
  void look() {
    // The first look comes at once, and most turns end before the second.
    if (supervisor == nullptr || looks_++ == 0) return;
    const std::uint64_t heartbeat = core_.heartbeat.load(std::memory_order_relaxed);
    const double now = processor_seconds();
    if (std::exchange(last_heartbeat_, heartbeat) != heartbeat) quiet_since_ = now;
    const auto limit = static_cast<double>(core_.grid.settings.limit);
    if (now - quiet_since_ > std::max(1.0, limit * seconds_per_instruction))
      supervisor->on_stuck(thread_);
  }

 private:
  /// The default limit then allows ten seconds.
  static constexpr double seconds_per_instruction = 1e-8;

  /// The thread's own time, which a busy machine or a debugger does not add to.
  double processor_seconds() const {
    clockid_t clock{};
    timespec time{};
    if (pthread_getcpuclockid(thread_, &clock) != 0 || clock_gettime(clock, &time) != 0) return 0;
    return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
  }

  const Core& core_;
  pthread_t thread_;
  std::uint64_t looks_ = 0;
  std::uint64_t last_heartbeat_ = UINT64_MAX;
  double quiet_since_ = 0;
};

}  // namespace wavetile::sim
