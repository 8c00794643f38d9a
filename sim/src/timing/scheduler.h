// Gives each step of a program its time. Times are cycles from the start of the trace.
#pragma once

#include <optional>
#include <queue>
#include <set>
#include <tuple>

#include "timing/program.h"

namespace wavetile::sim {

class Scheduler {
 public:
  struct Interval {
    double start;
    double end;  ///< Never before that of the pipe's earlier steps.
  };

  explicit Scheduler(Program& program) : program_(program) {}

  /// Times the steps from `first_start` on, and returns when the last one ends.
  double run(double first_start);

  const std::vector<Interval>& times(std::size_t core, std::size_t unit) const {
    return cores_[core][unit].times;
  }

 private:
  struct PipeState {
    std::vector<Interval> times;
    double free_at = 0;
    bool is_queued = false;
  };
  struct CubeLock {
    std::optional<std::size_t> holder;
    double free_at = 0;
  };
  struct SignalState {
    std::uint32_t sent = 0;  ///< By so many steps that have their times.
    double last_sent_at = 0;
    std::set<std::size_t> waiting_cores;
  };
  /// A pipe whose next step can start. The earliest comes first.
  struct Ready {
    double time;
    std::size_t core;
    std::size_t unit;

    bool operator>(const Ready& other) const {
      return std::tie(time, core, unit) > std::tie(other.time, other.core, other.unit);
    }
  };

  /// Returns when a pipe's next step can start, or `nullopt` if it waits for a step with no time.
  std::optional<double> ready_time(std::size_t core, std::size_t unit);
  void queue_ready_pipes(std::size_t core);
  void start(const Ready& ready);
  void start_all_that_can();
  /// Returns false if no cube core was held.
  bool release_cube_cores();

  Program& program_;
  std::vector<std::array<PipeState, step_lists>> cores_;
  std::vector<CubeLock> cube_locks_;
  std::vector<SignalState> signals_;
  std::priority_queue<Ready, std::vector<Ready>, std::greater<>> ready_;
  double first_start_ = 0;
  double latest_ = 0;
};

}  // namespace wavetile::sim
