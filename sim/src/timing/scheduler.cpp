#include "timing/scheduler.h"

#include "machine/interrupt.h"
#include "timing/costs.h"

namespace wavetile::sim {

std::optional<double> Scheduler::ready_time(std::size_t core, std::size_t unit) const {
  const PipeState& pipe = cores_[core][unit];
  const std::deque<Step>& steps = program_.cores[core].steps[unit];
  if (pipe.times.size() == steps.size()) return std::nullopt;
  const Step& step = steps[pipe.times.size()];
  double time = pipe.free_at;
  for (std::size_t other = 0; other < unit_count; ++other) {
    const std::vector<Interval>& times = cores_[core][other].times;
    if (times.size() < step.after[other]) return std::nullopt;
    const double over = step.after[other] > 0 ? times[step.after[other] - 1].end : first_start_;
    time = std::max(
        time, over + (other == index_of(Unit::scalar) ? step.dispatches * costs::dispatch : 0));
  }
  if (step.cube_lock == Step::Lock::acquire) {
    const CubeLock& lock = cube_locks_[program_.cores[core].cube_core];
    if (lock.holder.value_or(core) != core) return std::nullopt;
    time = std::max(time, lock.free_at);
  }
  return std::max(time, earliest_);
}

void Scheduler::queue_ready_pipes(std::size_t core) {
  for (std::size_t unit = 0; unit < unit_count; ++unit) {
    if (cores_[core][unit].is_queued) continue;
    if (const std::optional<double> time = ready_time(core, unit)) {
      cores_[core][unit].is_queued = true;
      ready_.push({*time, core, unit});
    }
  }
}

void Scheduler::start(const Ready& ready) {
  const auto [now, core, unit] = ready;
  PipeState& pipe = cores_[core][unit];
  const Step& step = program_.cores[core].steps[unit][pipe.times.size()];
  MemorySystem::Times times{now, now};
  if (step.transfer.rows > 0) times = program_.memory.move(step.transfer, now);
  const double earlier_end = pipe.times.empty() ? now : pipe.times.back().end;
  const double end = std::max(earlier_end, times.done + step.cycles);
  pipe.times.push_back({std::max(now, earlier_end), end});
  pipe.free_at = times.pipe_free + step.cycles;
  latest_ = std::max(latest_, end);

  CubeLock& lock = cube_locks_[program_.cores[core].cube_core];
  if (step.cube_lock == Step::Lock::acquire) lock.holder = core;
  if (step.cube_lock == Step::Lock::release) {
    lock = {std::nullopt, end};
    const std::size_t partner = core ^ 1U;
    if (partner < cores_.size()) queue_ready_pipes(partner);
  }
}

// Steps start in the order of their times, which is how they then queue for memory.
void Scheduler::start_all_that_can() {
  for (std::size_t core = 0; core < cores_.size(); ++core) queue_ready_pipes(core);
  constexpr int steps_between_checks = 4096;  // About a millisecond.
  for (int steps = 0; !ready_.empty(); steps = (steps + 1) % steps_between_checks) {
    if (steps == 0) stop_if_asked();
    const Ready next = ready_.top();
    ready_.pop();
    cores_[next.core][next.unit].is_queued = false;
    // The other vector core may have taken the cube core since this was queued.
    if (ready_time(next.core, next.unit) == next.time) start(next);
    queue_ready_pipes(next.core);
  }
}

double Scheduler::run(double earliest) {
  if (cores_.empty()) first_start_ = earliest;
  earliest_ = latest_ = earliest;
  cores_.resize(program_.cores.size());
  cube_locks_.assign(cores_.size(), {});
  start_all_that_can();
  // A product that is still open at a barrier holds its cube core. Release that, so that the other
  // vector core can reach the barrier too.
  cube_locks_.assign(cores_.size(), {std::nullopt, latest_});
  start_all_that_can();
  return latest_;
}

}  // namespace wavetile::sim
