// Runs the cores of a launch one at a time, in order, each as far as its next wait for another.
// That keeps every run, and so every fault, the same.
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>

#include "machine/core.h"
#include "timing/timeline.h"

namespace wavetile::sim {
namespace {

constexpr std::uint32_t max_blocks = 65535;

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

/// A core on a thread of its own, so that it can pause in the middle of the kernel.
class Block {
 public:
  Block(Grid& grid, std::uint32_t index, const std::function<void()>& kernel)
      : core(grid, index), thread_([this, &kernel] { run(kernel); }) {}

  ~Block() {
    core.is_abandoned = true;
    resumed_.release();
    thread_.join();
  }
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;

  /// What a core that has paused is waiting for. With no condition, that is a SyncAll.
  struct Wait {
    Instruction at;
    std::function<bool()> is_over;
  };

  /// Runs on to the next wait, or else to the end.
  void advance() {
    wait.reset();
    resumed_.release();
    do {
      stop_if_asked();
    } while (!paused_.try_acquire_for(stop_check_interval));
    if (error_) std::rethrow_exception(error_);
  }

  void pause(const Wait& reason) {
    if (core.recorder) core.recorder->close();
    wait = reason;
    paused_.release();
    await_resumption();
  }

  static thread_local Block* running;
  Core core;
  std::optional<Wait> wait;

 private:
  void await_resumption() {
    resumed_.acquire();
    core.unwind_if_abandoned();
  }

  void run(const std::function<void()>& kernel) {
    running = this;
    try {
      await_resumption();
      kernel();
      core.finish();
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

thread_local Block* Block::running = nullptr;

/// The cores of a launch, in rounds.
class Blocks {
 public:
  Blocks(Grid& grid, const std::function<void()>& kernel) : grid_(grid), kernel_(kernel) {}

  /// Advances each core that can go on. False once all have ended.
  bool run_round() {
    // Those that this round frees wait for the next, so that the timeline has them after it.
    std::vector<bool> can_go;
    for (const auto& block : blocks_)
      can_go.push_back(block && block->wait->is_over && block->wait->is_over());
    if (!blocks_.empty() && std::count(can_go.begin(), can_go.end(), true) == 0) {
      pass_barrier();
      can_go.flip();
    }
    // The first core to run may declare the kernel mixed, which adds cores.
    for (std::uint32_t index = 0; index < grid_.cores(); ++index) {
      if (index == blocks_.size()) {
        blocks_.push_back(std::make_unique<Block>(grid_, index, kernel_));
      } else if (!can_go[index]) {
        continue;
      }
      blocks_[index]->advance();
      if (!blocks_[index]->wait) blocks_[index].reset();
    }
    return std::ranges::any_of(blocks_, [](const auto& block) { return block != nullptr; });
  }

 private:
  /// Nothing else can go on, so every core must be at a SyncAll.
  void pass_barrier() {
    const auto leaver = std::find(blocks_.begin(), blocks_.end(), nullptr);
    for (const auto& block : blocks_) {
      if (block && block->wait->is_over)
        block->core.fault(block->wait->at, "deadlock: no core will send what it waits for");
      if (block && leaver != blocks_.end()) {
        block->core.fault(block->wait->at, "deadlock: core ", leaver - blocks_.begin(),
                          " ends without reaching this barrier");
      }
    }
    grid_.history.clear();
  }

  Grid& grid_;
  const std::function<void()>& kernel_;
  std::vector<std::unique_ptr<Block>> blocks_;  // One that has ended is null.
};

void require_all_running(const Core& core, const Instruction& at) {
  const Soc& soc = core.grid.settings.soc;
  if (core.grid.cores() > soc.vector_cores) {
    core.fault(at, "deadlock: ", core.grid.cores(), " blocks cannot all run at once on the ",
               soc.vector_cores, " vector cores of ", soc.name);
  }
}

}  // namespace

void stop_if_asked() {
  const auto& should_stop = settings().should_stop;
  if (should_stop && should_stop()) throw Fault("the launch was interrupted");
}

Core::Core(Grid& shared, std::uint32_t block) : grid(shared), index(block) {
  if (grid.program == nullptr) return;
  const Soc& soc = grid.settings.soc;
  const bool is_cube = grid.type == KernelType::cube_only;
  const std::uint32_t place = index % (is_cube ? soc.cube_cores : soc.vector_cores);
  recorder.emplace(*grid.program, place, is_cube ? place : place / 2);
}

Core& Core::current() {
  if (Block::running == nullptr) throw Fault("an Ascend C call was made outside a kernel launch");
  return Block::running->core;
}

void Core::require_queues_empty() const {
  for (const Buffer& buffer : buffers) {
    if (buffer.is_in_flight() && grid.settings.is_pedantic)
      complain(Check::queue_misuse, buffer.last_change, "queue misuse: this tensor is never freed");
  }
}

void Core::finish() {
  for (const auto& [event, flag] : flags) {
    complain(Check::missing_synchronisation, flag.set_at,
             "the flag is never waited for, and would disturb the next kernel");
  }
  require_queues_empty();
  if (!has_matmul) grid.finished_without_matmul = index;
  if (grid.matmul_registered_at && grid.finished_without_matmul) {
    fault(*grid.matmul_registered_at, "deadlock: core ", *grid.finished_without_matmul,
          " ends without reaching this, so its cube core waits for ever");
  }
  flush_data_cache(nullptr, {"the end of the kernel", Site()});
}

void require(bool condition, const char* reason, const Instruction& at) {
  if (!condition) Core::current().fault(at, reason);
}

void declare_kernel_type(KernelType type) { Core::current().grid.type = type; }

std::uint8_t* system_workspace() { return Core::current().grid.workspace.data(); }

void declare_workspace(const void* address) {
  Core::current().grid.user_workspace =
      find_allocation(reinterpret_cast<std::uintptr_t>(address), 1);
}

std::uint64_t tiling_key() { return Core::current().grid.tiling_key; }
std::uint32_t cores_per_block() { return Core::current().grid.cores_per_block(); }
std::uint32_t block_index() { return Core::current().index; }
std::uint32_t block_count() { return Core::current().grid.blocks; }

void sync_all(const Instruction& at) {
  Core& core = Core::current();
  if (core.grid.type == KernelType::vector_only) {
    core.fault(at, "deadlock: a vector kernel with a barrier must be KERNEL_TYPE_MIX_AIV_1_0");
  }
  require(core.grid.type != KernelType::cube_only, "deadlock: it is a barrier for vector cores",
          at);
  require_all_running(core, at);
  core.ordering.drain_all();
  Block::running->pause({at, nullptr});
}

void wait_until(const Instruction& at, const std::function<bool()>& is_ready) {
  require_all_running(Core::current(), at);
  // Another core may take what this one was woken for.
  do {
    Block::running->pause({at, is_ready});
  } while (!is_ready());
}

void launch(std::uint32_t blocks, const std::function<void()>& kernel,
            std::span<std::uint8_t> workspace, const LaunchDetails& details) {
  if (blocks < 1 || blocks > max_blocks) {
    throw Fault(text("a launch has ", blocks, " blocks; it must have from 1 to ", max_blocks));
  }
  Grid grid{settings(), blocks, workspace, details.tiling_key, details.type};
  std::optional<Timeline> timeline;
  if (Trace::State* trace = active_trace()) grid.program = &timeline.emplace(*trace).program;
  const OpenMemory open;
  Blocks cores(grid, kernel);
  for (bool goes_on = true; goes_on;) {
    goes_on = cores.run_round();
    if (timeline) timeline->advance(goes_on);
  }
  if (timeline) timeline->finish(details);
}

}  // namespace wavetile::sim
