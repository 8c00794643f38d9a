#include "runtime/round_robin.h"

#include <chrono>
#include <condition_variable>
#include <exception>
#include <list>
#include <mutex>
#include <thread>
#include <utility>

#include "checks/all_checks.h"
#include "instructions/kernel_type.h"
#include "instructions/pointers.h"
#include "machine/interrupt.h"
#include "runtime/watchdog.h"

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
  if (!core.has_matmul && core.grid.has_cube_cores())
    core.grid.matmul_registrations[core.block()].ended_without = core.index;
  notify(core, event::KernelEnded{});
  const Modes left = core.registers.leftovers();
  for (const auto mode : {&Modes::atomic, &Modes::counter_mode, &Modes::mask}) {
    if (left.*mode) core.grid.leftovers.of(core.is_cube()).*mode = left.*mode;
  }
  request::DataCacheCleanAndInvalid{nullptr, {"the end of the kernel", Site()}}.execute();
  core.grid.ended_cores.insert(core.index);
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

/// Never destroyed, since that would unwind them.
std::list<CoreThread>& left_waiting() {
  static auto& cores = *new std::list<CoreThread>;
  return cores;
}

/// Gives the cores of a launch their turns. A turn lasts until the core waits or ends.
class RoundRobin {
 public:
  RoundRobin(Grid& grid, const std::function<void()>& kernel) : grid_(grid), kernel_(kernel) {}

  // The command ends the program at a fault. A core that waits inside a destructor could not be
  // unwound first, so there the cores are left as they are.
  ~RoundRobin() {
    if (supervisor != nullptr && !waiting_.empty())
      left_waiting().splice(left_waiting().end(), waiting_);
  }
  RoundRobin(const RoundRobin&) = delete;
  RoundRobin& operator=(const RoundRobin&) = delete;

  void run() {
    while (next_block_ < grid_.blocks || !waiting_.empty()) {
      const bool has_started = start_blocks();
      if (!resume_cores() && !has_started) report_stall();
    }
  }

 private:
  /// A block starts once the one before it on the same physical cores has ended.
  bool start_blocks() {
    const std::uint32_t first = next_block_;
    const auto holds_its_cores = [&](const CoreThread& thread) {
      return thread.core.block() + grid_.resident_blocks() == next_block_;
    };
    for (; next_block_ < grid_.blocks && std::ranges::none_of(waiting_, holds_its_cores);
         ++next_block_) {
      // The launch's first core may change the kernel's type, and with it which cores there are.
      for (std::uint32_t i = 0; i < grid_.vector_cores_per_block() + grid_.cube_cores_of(0).count;
           ++i) {
        const Cores vectors = grid_.vector_cores_of(next_block_);
        const std::uint32_t index =
            i < vectors.count ? vectors.first + i : grid_.cube_cores_of(next_block_).first;
        waiting_.emplace_back(grid_, index, kernel_).advance();
        grid_.is_type_final = true;
        if (!waiting_.back().wait) waiting_.pop_back();
      }
    }
    return next_block_ > first;
  }

  bool resume_cores() {
    bool has_resumed = false;
    for (auto thread = waiting_.begin(); thread != waiting_.end();) {
      if (thread->wait->is_over()) {
        thread->advance();
        has_resumed = true;
      }
      thread = thread->wait ? std::next(thread) : waiting_.erase(thread);
    }
    return has_resumed;
  }

  void report_stall() const {
    // The cube cores of a probe can only be waiting for vector cores.
    if (grid_.is_probe) throw CubeWorkFound{};
    for (const CoreThread& thread : waiting_)
      notify(thread.core, event::CoreStalled{*thread.wait, false});
    notify(waiting_.front().core, event::CoreStalled{*waiting_.front().wait, true});
  }

  Grid& grid_;
  const std::function<void()>& kernel_;
  std::uint32_t next_block_ = 0;
  std::list<CoreThread> waiting_;
};

}  // namespace

void run_cores(Grid& grid, const std::function<void()>& kernel) { RoundRobin(grid, kernel).run(); }

}  // namespace wavetile::sim
