#include "runtime/round_robin.h"

#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>

#include "checks/all_checks.h"
#include "instructions/pointers.h"
#include "machine/interrupt.h"
#include "runtime/watchdog.h"
#include "timing/timeline.h"

namespace wavetile::sim {
namespace {

// How long a core may run before the launch asks whether to stop.
constexpr std::chrono::milliseconds stop_check_interval{20};

/// std::binary_semaphore can lose a wake-up in the libstdc++ of GCC 12.
class Semaphore {
 public:
  void release() {
    const std::lock_guard lock(mutex_);
    offered_ = true;
    changed_.notify_one();
  }
  void acquire() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return offered_; });
    offered_ = false;
  }
  bool try_acquire_for(std::chrono::milliseconds patience) {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, patience, [this] { return offered_; });
    return std::exchange(offered_, false);
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  bool offered_ = false;
};

/// What a core does after the kernel's last line.
void end_kernel(Core& core) {
  if (!core.has_matmul) core.grid.ended_without_matmul = core.index;
  notify(core, event::KernelEnded{});
  const Modes left = core.registers.leftovers();
  for (const auto mode : {&Modes::atomic, &Modes::counter_mode, &Modes::mask}) {
    if (left.*mode) core.grid.leftovers.*mode = left.*mode;
  }
  request::DataCacheCleanAndInvalid{nullptr, {"the end of the kernel", Site()}}.execute();
}

/// A core on a thread of its own, so that it can pause in the middle of the kernel.
class CoreThread {
 public:
  CoreThread(Grid& grid, std::uint32_t index, const std::function<void()>& kernel)
      : core(grid, index, [this](const Core::Wait& reason) { pause(reason); }),
        thread_([this, &kernel] { run(kernel); }) {}

  ~CoreThread() {
    core.is_abandoned = true;
    resumed_.release();
    thread_.join();
  }
  CoreThread(const CoreThread&) = delete;
  CoreThread& operator=(const CoreThread&) = delete;

  /// Runs the core to its next wait, or else to the end of the kernel.
  void advance() {
    wait.reset();
    resumed_.release();
    Watchdog watchdog(core, thread_.native_handle());
    do {
      stop_if_asked();
      watchdog.look();
    } while (!paused_.try_acquire_for(stop_check_interval));
    if (error_) std::rethrow_exception(error_);
  }

  bool waits_for_signal() const { return wait->is_over != nullptr; }

  Core core;
  std::optional<Core::Wait> wait;  ///< After `advance`, `nullopt` means that the kernel has ended.

 private:
  void pause(const Core::Wait& reason) {
    wait = reason;
    paused_.release();
    await_resumption();
  }

  void await_resumption() {
    resumed_.acquire();
    core.unwind_if_abandoned();
  }

  void run(const std::function<void()>& kernel) {
    core.make_current();
    try {
      await_resumption();
      run_with_pointer_checks(kernel);
      end_kernel(core);
    } catch (const Core::Abandoned&) {
      wait.reset();
    } catch (...) {
      error_ = std::current_exception();
    }
    paused_.release();
  }

  Semaphore resumed_;
  Semaphore paused_;
  std::exception_ptr error_;
  std::thread thread_;
};

/// Gives the cores of a launch their turns, in rounds.
class RoundRobin {
 public:
  RoundRobin(Grid& grid, const std::function<void()>& kernel) : grid_(grid), kernel_(kernel) {}

  /// Advances each core that can go on. Returns false once all have ended.
  bool run_round() {
    // A core whose wait ends during this round runs in the next. The timeline, which is worked out
    // after each round, then has it after the core that it waited for.
    std::vector<bool> can_go;
    for (const auto& thread : threads_)
      can_go.push_back(thread && thread->waits_for_signal() && thread->wait->is_over());
    if (!threads_.empty() && std::count(can_go.begin(), can_go.end(), true) == 0) {
      pass_barrier();
      can_go.flip();
    }
    // The first core to run may declare the kernel mixed, which adds cores.
    for (std::uint32_t index = 0; index < grid_.cores(); ++index) {
      if (index == threads_.size()) {
        threads_.push_back(std::make_unique<CoreThread>(grid_, index, kernel_));
      } else if (!can_go[index]) {
        continue;
      }
      threads_[index]->advance();
      if (!threads_[index]->wait) threads_[index].reset();
    }
    return std::ranges::any_of(threads_, [](const auto& thread) { return thread != nullptr; });
  }

 private:
  /// No core can go on. Unless that is because all are at a SyncAll, the checks report a deadlock.
  void pass_barrier() {
    std::optional<std::uint32_t> ended_core;
    const auto ended = std::find(threads_.begin(), threads_.end(), nullptr);
    if (ended != threads_.end()) ended_core = static_cast<std::uint32_t>(ended - threads_.begin());
    for (const auto& thread : threads_) {
      if (!thread) continue;
      notify(thread->core,
             event::CoreStalled{thread->waits_for_signal(), ended_core, thread->wait->at});
    }
    grid_.gm_history.clear();
  }

  Grid& grid_;
  const std::function<void()>& kernel_;
  std::vector<std::unique_ptr<CoreThread>> threads_;  // Null for a core that has ended.
};

}  // namespace

void run_cores(Grid& grid, const std::function<void()>& kernel, Timeline* timeline) {
  RoundRobin cores(grid, kernel);
  for (bool goes_on = true; goes_on;) {
    goes_on = cores.run_round();
    if (timeline != nullptr) timeline->advance(goes_on);
  }
}

}  // namespace wavetile::sim
