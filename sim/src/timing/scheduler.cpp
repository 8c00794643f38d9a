#include "timing/scheduler.h"

#include <utility>

#include "machine/interrupt.h"
#include "timing/costs.h"

namespace wavetile::sim {

std::optional<double> Scheduler::ready_time(std::size_t core, std::size_t unit) {
  const PipeState& pipe = cores_[core][unit];
  const std::deque<Step>& steps = program_.cores[core].steps[unit];
  if (pipe.times.size() == steps.size()) return std::nullopt;
  const Step& step = steps[pipe.times.size()];
  double time = pipe.free_at;
  for (std::size_t other = 0; other < step_lists; ++other) {
    const std::vector<Interval>& times = cores_[core][other].times;
    if (times.size() < step.after[other]) return std::nullopt;
    const Interval last =
        step.after[other] > 0 ? times[step.after[other] - 1] : Interval{first_start_, first_start_};
    const double over = step.trails == static_cast<Unit>(other) ? last.start : last.end;
    time = std::max(
        time, over + (other == index_of(Unit::scalar) ? step.dispatches * costs::dispatch : 0));
  }
  if (step.cube_lock == Step::Lock::acquire) {
    const CubeLock& lock = cube_locks_[program_.cores[core].cube_core];
    if (lock.holder.value_or(core) != core) return std::nullopt;
    time = std::max(time, lock.free_at);
  }
  if (step.awaits != 0) {
    SignalState& state = signals_[step.awaits];
    const Program::Signal& signal = program_.signals[step.awaits];
    if (state.sent < signal.senders) {
      state.waiting_cores.insert(core);
      return std::nullopt;
    }
    time = std::max(time, state.last_sent_at + signal.latency);
  }
  return time;
}

void Scheduler::queue_ready_pipes(std::size_t core) {
  for (std::size_t unit = 0; unit < step_lists; ++unit) {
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
  double cycles = step.cycles;
  if (const std::uint32_t trailed = step.trails ? step.after[index_of(*step.trails)] : 0) {
    const double trailed_end = cores_[core][index_of(*step.trails)].times[trailed - 1].end;
    cycles = std::max(cycles, trailed_end - times.pipe_free);
  }
  const double earlier_end = pipe.times.empty() ? now : pipe.times.back().end;
  const double end = std::max(earlier_end, times.done + cycles);
  pipe.times.push_back({std::max(now, earlier_end), end});
  pipe.free_at = times.pipe_free + cycles;
  latest_ = std::max(latest_, end);

  if (step.sends != 0) {
    SignalState& signal = signals_[step.sends];
    signal.last_sent_at = std::max(signal.last_sent_at, end);
    if (++signal.sent == program_.signals[step.sends].senders) {
      for (const std::size_t waiting : std::exchange(signal.waiting_cores, {}))
        queue_ready_pipes(waiting);
    }
  }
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

// A product that is still open while its vector core waits for the other one holds their cube core.
bool Scheduler::release_cube_cores() {
  bool was_held = false;
  for (CubeLock& lock : cube_locks_) {
    if (!lock.holder) continue;
    was_held = true;
    for (const PipeState& pipe : cores_[*lock.holder])
      lock.free_at = std::max(lock.free_at, pipe.free_at);
    lock.holder.reset();
  }
  return was_held;
}

double Scheduler::run(double first_start) {
  first_start_ = latest_ = first_start;
  cores_.resize(program_.cores.size());
  cube_locks_.resize(cores_.size());
  signals_.resize(program_.signals.size());
  do {
    start_all_that_can();
  } while (release_cube_cores());
  return latest_;
}

}  // namespace wavetile::sim
