// One vector core or cube core during a launch: its state, and the accesses that all its
// instructions are made of. It judges nothing itself, and reports what happens to the checks
// (machine/events.h).
#pragma once

#include <atomic>
#include <exception>
#include <set>

#include "machine/buffers.h"
#include "machine/grid.h"
#include "machine/pedantic.h"
#include "wavetile/sim/cube_requests.h"

namespace wavetile::sim {

class Checks;
class Recorder;
namespace event {
struct LocalAccess;
}

/// A line of the scalar unit's write-back cache, which is coherent with nothing.
struct DataCacheLine {
  std::uint64_t size;  ///< Short at the end of an allocation.
  Storage bytes{data_cache_line_bytes};
  Storage as_loaded{data_cache_line_bytes};
  std::optional<Instruction> dirtied_at{};
  /// The bytes that were last stored through a plain pointer. Their values are in GM already.
  std::bitset<data_cache_line_bytes> stored_directly{};
};

/// A reduction's result so far.
struct PartialResult {
  double value;
  std::uint32_t lane = 0;  ///< Where a maximum or a minimum is.
  bool is_written = true;
};

/// What one instruction leaves for later ones.
struct Registers {
  /// What InitSocState does, and so a new TPipe and TPipe::Reset.
  void reset_modes() {
    is_in_counter_mode = false;
    mask = {UINT64_MAX, UINT64_MAX};
    atomic = Atomic::none;
    inherited = {};
  }
  /// Returns the modes that the next kernel would find.
  Modes leftovers() const {
    Modes left = inherited;
    if (atomic != Atomic::none) left.atomic = last_set.atomic;
    if (is_in_counter_mode) left.counter_mode = last_set.counter_mode;
    if (mask != std::array{UINT64_MAX, UINT64_MAX}) left.mask = last_set.mask;
    return left;
  }

  Modes inherited;  ///< From an earlier kernel, and not set since. The simulator ignores them.
  Modes last_set;
  bool is_in_counter_mode = false;
  std::array<std::uint64_t, 2> mask{UINT64_MAX, UINT64_MAX};
  Storage cmp_mask{max_lanes / 8};
  PartialResult acc_val{0};
  MrgSortCounts mrg_sort_result{};
  std::optional<double> deq_scale;
  std::optional<std::uint64_t> pad_value;
  Atomic atomic = Atomic::none;
  std::optional<Type> atomic_type;
  /// The address and value that ReadGmByPassDCache read last, and how often in a row it has.
  std::pair<std::uintptr_t, std::uint64_t> last_polled;
  int polls = 0;
  std::shared_ptr<const Signal> last_polled_signal;
  std::int64_t system_cycle = 0;
  CubeRegisters cube;
};

/// A fractal of L0C has a bit that lets Mmad and Fixpipe take turns on it without an event.
struct UnitFlag {
  bool is_full = false;
  Issued changed_by{};
  VectorClock signal{};  ///< What has finished once it has changed.
};

/// The pipe that sets a flag, the pipe that waits for it, and its event id.
using FlagName = std::tuple<Pipe, Pipe, std::int32_t>;

struct Flag {
  VectorClock signal;
  Instruction set_at;
  bool is_tpipes = false;  ///< A TPipe has set it, and will wait for it.
};

class Core {
 public:
  /// What a paused core is waiting for.
  struct Wait {
    enum class Reason : std::uint8_t { signal, barrier, full_counter };

    Instruction at;
    std::function<bool()> is_over;
    Reason reason = Reason::signal;
    Cores barrier{};  ///< The cores that must reach it.
  };
  /// Lets other cores run, and returns when it is this core's turn again.
  using Pause = std::function<void(const Wait&)>;

  Core(Grid& shared, std::uint32_t core_index, Pause pause);
  ~Core();
  Core(const Core&) = delete;
  Core& operator=(const Core&) = delete;

  /// The core that this thread is simulating. Throws Fault outside a launch.
  static Core& current();
  static bool is_in_launch();
  void make_current();

  bool enforces(Rule rule) const { return sim::enforces(grid.settings, rule); }

  bool is_cube() const { return grid.is_cube(index) || served != nullptr; }
  bool has(Memory memory) const { return (memory != Memory::ub) == is_cube(); }
  bool has(Pipe pipe) const { return is_cube() ? pipe != Pipe::vector : pipe < Pipe::mte1; }
  std::uint32_t block() const { return grid.block_of(index); }

  /// Starts an instruction on a pipe.
  Issued issue(Pipe pipe, const Instruction& at);
  /// Starts a read or a write by the scalar unit, and records its cost.
  Issued issue_scalar_access(const Instruction& at);

  /// Reports an access to `count` bytes, `offset` bytes into a tensor, and returns those bytes.
  Bytes access(const Local& tensor, std::uint64_t offset, std::uint64_t count, Access kind,
               const Issued& by);
  Bytes access(const Global& tensor, std::uint64_t offset, std::uint64_t count, Access kind,
               const Issued& by);
  /// Returns the allocation that holds the bytes. This is no access, so it cannot race.
  std::shared_ptr<Allocation> locate(const Global& tensor, std::uint64_t offset,
                                     std::uint64_t count, const Instruction& at) const;
  /// Writes `count` bytes to GM. An atomic store takes them as elements of `atomic_type`.
  void store(const Global& tensor, std::uint64_t offset, const Bytes& from, std::uint64_t count,
             const Issued& by, Atomic atomic = Atomic::none, Type atomic_type = Type::uint8);
  /// Returns the bytes from a local address on. This is no access.
  Bytes local_bytes(std::uint64_t address) const;
  /// Makes the bytes from a local address on unwritten.
  void discard(std::uint64_t begin, std::uint64_t count, const Omission& why);
  /// An instruction was meant to write these bytes, and does not. They become unwritten, as far as
  /// the buffer or the allocation reaches, unless they hold the `intended` values already.
  void omit(const Local& tensor, std::uint64_t offset, std::uint64_t count, const Omission& why,
            const std::optional<Bytes>& intended = std::nullopt);
  void omit(const Global& tensor, std::uint64_t offset, std::uint64_t count, const Omission& why,
            const std::optional<Bytes>& intended = std::nullopt);
  /// Returns a memory from `offset` to its end, whatever buffers lie there.
  Local rest_of(Memory memory, std::uint64_t offset, Type type) {
    return after_bytes(
        {&whole_memories_[index_of(memory)], 0, 0, capacity_of(memory), type, memory}, offset);
  }
  /// Returns the UB after the TPipe's buffers, where a routine without scratch works.
  Local spare_unified_buffer(const Instruction& at);
  /// How far the TPipe's buffers and the placed tensors reach.
  std::uint64_t unified_buffer_used() const {
    return std::max(tpipe.used_bytes(), placed[index_of(Memory::ub)].size);
  }

  /// A barrier on the vector pipe that the vendor's library has inside one of its calls.
  void library_barrier();
  std::int32_t lowest_free_event_id(Pipe from, Pipe to) const;
  /// Does this core's part of a signal, once `pipe` has finished what it has been given.
  void send(Signal& signal, Pipe pipe, double latency, const Instruction& at);
  /// Later instructions wait for the signal.
  void receive(const Signal& signal, const Instruction& at);
  /// Lets other cores run until the wait is over.
  void wait(const Wait& wait);
  /// Shows that the core is not stuck. If the launch has ended without it, this leaves the kernel.
  void unwind_if_abandoned() const {
    heartbeat.store(heartbeat.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
    if (is_abandoned && !is_unwinding()) throw Abandoned{};
  }
  /// Whether a fault, or the end of the launch, is running the kernel's destructors. Those often
  /// wait for flags that will now never be set, so flags do nothing then.
  static bool is_unwinding() { return std::uncaught_exceptions() > 0; }

  /// Leaves the kernel, and is no fault.
  struct Abandoned {};

  Grid& grid;
  const std::uint32_t index;
  const std::unique_ptr<Checks> checks;
  const std::unique_ptr<Recorder> recorder;  ///< Null outside a trace.
  /// While Matmul runs a callback, the core acts as its block's cube core, and the callback's
  /// copies count as parts of this instruction.
  const Issued* served = nullptr;
  /// Set after a fault on another core, or an interrupt.
  std::atomic<bool> is_abandoned = false;
  mutable std::atomic<std::uint64_t> heartbeat = 0;

  PipeClocks clocks;
  CoreClocks other_cores_clocks;   ///< What the signals from other cores have told it.
  std::map<FlagName, Flag> flags;  ///< Those that are set.
  std::set<FlagName> allocated_event_ids;
  Registers registers;
  std::map<std::uintptr_t, DataCacheLine> data_cache;
  bool has_matmul = false;

  /// On the device UB starts at address 0, and kernels work out their alignment from GetPhyAddr.
  Storage unified_buffer{whole_unified_buffer_bytes, 4096};
  LocalHistory local_history;
  TPipeState tpipe;
  /// In each memory, one buffer holds all the tensors that the kernel has placed itself, and grows
  /// with them.
  std::array<Buffer, memory_count> placed;
  std::map<std::uint64_t, Instruction> placements;  ///< Those tensors, by their local address.
  std::array<Buffer, memory_count> lent_to_callbacks{};
  std::vector<UnitFlag> unit_flags;  ///< Empty until an instruction uses one.
  /// What LoadDataWithSparse has loaded beside L0B, which it is a quarter of.
  std::optional<Storage> sparse_index;
  /// Where each `__ubuf__` array starts, by its declaration.
  std::map<const void*, std::uint64_t> arrays;

 private:
  void discard_leftovers(const Buffer& buffer, std::uint64_t first_written);
  /// Reports the earlier accesses that this one meets, and adds it to the history.
  void track_access(const event::LocalAccess& access);
  void track_scalar_accesses(const event::LocalAccess& access, std::uint64_t block);
  void report_conflict(const event::LocalAccess& access, std::uint64_t block, const Issued& earlier,
                       bool only_reads) const;
  void auto_sync_scalar_access(std::uint64_t begin, std::uint64_t count, Access kind);

  Pause pause_;
  std::array<Buffer, memory_count> whole_memories_;
  mutable std::optional<Storage> cube_memories_;  // Made at their first use.
};

}  // namespace wavetile::sim
