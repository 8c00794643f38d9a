// One vector core during a launch.
#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <tuple>
#include <unordered_map>

#include "checks/findings.h"
#include "machine/memory.h"
#include "machine/ordering.h"
#include "machine/text.h"
#include "timing/costs.h"
#include "timing/recorder.h"
#include "wavetile/sim/simulator.h"

namespace wavetile::sim {

/// UB is addressed, and copies are padded, in units of this many bytes.
inline constexpr std::uint64_t unit_bytes = 32;
/// A kernel without a TPipe also has the bytes that the system otherwise keeps.
inline constexpr std::uint64_t whole_unified_buffer_bytes = std::uint64_t{192} * 1024;
inline constexpr std::uint64_t data_cache_line_bytes = 64;

constexpr std::uint64_t whole_units(std::uint64_t bytes) {
  return (bytes + unit_bytes - 1) / unit_bytes * unit_bytes;
}

/// A vector instruction may read what its own earlier repeats wrote only to `accumulate`. In GM,
/// that is an atomic write, which does not race with another. Nor does a write that leaves GM as
/// another core's did, which is to `rewrite` it.
enum class Access : std::uint8_t { read, accumulate, write, rewrite };

struct Buffer {
  enum class State : std::uint8_t { free, held, queued, retired };

  std::uint64_t offset;
  std::uint64_t size;
  Queue* queue;  ///< Null for a TBuf, which is always held.
  State state;
  Instruction last_change;
  std::uint8_t ordinal = 0;  ///< From 1, in a queue of several buffers.
  std::uint32_t lease = 0;
  Clock signal{};  ///< Of the last EnQue or FreeTensor.

  bool is_in_flight() const {
    return queue != nullptr && (state == State::held || state == State::queued);
  }
};

struct Queue {
  Pipe producer;
  Pipe consumer;
  std::size_t depth;
  std::vector<Buffer*> buffers{};
  std::size_t next_buffer = 0;
  std::deque<Buffer*> queued{};

  bool is_retired() const { return buffers.front()->state == Buffer::State::retired; }
};

struct Flag {
  Clock signal;
  Instruction set_at;
};

/// A line of the scalar unit's write-back cache, which is coherent with nothing.
struct CacheLine {
  std::uint64_t size;  ///< Short at the end of an allocation.
  Storage bytes{data_cache_line_bytes};
  Storage as_loaded{data_cache_line_bytes};
  std::optional<Instruction> dirtied_at{};
};

struct GlobalAccess {
  std::uintptr_t begin;
  std::uintptr_t end;
  std::uint32_t core;
  Issued by;
  Access kind = Access::read;
};

/// A reduction's result so far.
struct Reduced {
  double value;
  std::uint32_t lane = 0;
  bool is_written = true;
};

/// The accesses to one page of GM since the last SyncAll.
struct PageHistory {
  std::vector<GlobalAccess> reads;
  std::vector<GlobalAccess> writes;
};

/// What the cores of a launch share. Only one of them runs at a time.
struct Grid {
  Settings settings;
  std::uint32_t blocks;
  std::span<std::uint8_t> workspace;
  std::uint64_t tiling_key;
  /// Unknown unless the launch or the kernel declares it.
  std::optional<KernelType> type;
  Program* program = nullptr;  ///< Only in a trace.
  /// What a directly launched kernel has passed to GetUserWorkspace.
  std::shared_ptr<Allocation> user_workspace{};
  /// A REGIST_MATMUL_OBJ that some core has reached, which then all must.
  std::optional<Instruction> matmul_registered_at{};
  std::optional<std::uint32_t> finished_without_matmul{};
  std::unordered_map<std::uintptr_t, PageHistory> history{};
  /// The lines that SetValue has changed in some core's cache but not yet in GM.
  std::multimap<std::uintptr_t, std::pair<std::uint32_t, Instruction>> dirty_lines{};
  /// The signals that no wait has taken, by what carries them, the sender and the receiver.
  std::map<std::tuple<std::uintptr_t, std::uint32_t, std::uint32_t>, std::deque<Knowledge>>
      channels{};
  std::map<std::uint32_t, std::uint32_t> flag_groups{};  ///< How many cores share each flag.

  std::uint32_t cores_per_block() const { return type == KernelType::cube_and_two_vectors ? 2 : 1; }
  std::uint32_t cores() const { return blocks * cores_per_block(); }
  bool in_workspace(std::uintptr_t address) const {
    if (user_workspace && user_workspace->begin() <= address && address < user_workspace->end())
      return true;
    return address - reinterpret_cast<std::uintptr_t>(workspace.data()) < workspace.size();
  }
};

/// For the launching thread: throws a Fault if its settings say to stop.
void stop_if_asked();

/// Pauses this core until other cores have made that true.
void wait_until(const Instruction& at, const std::function<bool()>& is_ready);

class Core {
 public:
  Core(Grid& shared, std::uint32_t block);

  /// The core that this thread is simulating.
  static Core& current();

  template <class... Parts>
  [[noreturn]] void fault(const Instruction& at, const Parts&... parts) const {
    throw Fault(text("core ", index, ", ", at, ": ", parts...));
  }

  /// As `fault`, unless the check is allowed.
  template <class... Parts>
  void complain(Check check, const Instruction& at, const Parts&... parts) const {
    report(grid.settings, check, at.site, text("core ", index, ", ", at, ": ", parts...));
  }
  /// Of what the current instruction has read last, with where that came from.
  void complain_of_unwritten(const Instruction& at, const char* what, const char* advice = "",
                             bool may_be_harmless = false) const;

  void unwind_if_abandoned() const {
    if (is_abandoned) throw Abandoned{};
  }

  Issued issue(Pipe pipe, const Instruction& at) {
    unwind_if_abandoned();
    const Issued issued = ordering.issue(pipe, at);
    forget_unwritten();
    if (pipe != Pipe::scalar) registers.flushes_in_a_row = 0;
    if (recorder) recorder->begin(issued, ordering.finished_before(pipe));
    return issued;
  }
  Issued issue_scalar_access(const Instruction& at) {
    const Issued issued = issue(Pipe::scalar, at);
    if (recorder) recorder->add_cycles(costs::scalar_access);
    return issued;
  }

  /// Checks an access to `count` bytes, `offset` into a tensor, and returns them.
  Bytes access(const Local& tensor, std::uint64_t offset, std::uint64_t count, Access kind,
               const Issued& by);
  Bytes access(const Global& tensor, std::uint64_t offset, std::uint64_t count, Access kind,
               const Issued& by);
  /// How a store meets what GM holds, and as which type.
  struct Merging {
    Atomic atomic = Atomic::none;
    Type type = Type::uint8;
  };
  /// Checks a write to GM, and makes it.
  void store(const Global& tensor, std::uint64_t offset, const Bytes& from, std::uint64_t count,
             const Merging& merging, const Issued& by);
  /// The bounds check alone.
  std::shared_ptr<Allocation> locate(const Global& tensor, std::uint64_t offset,
                                     std::uint64_t count, const Instruction& at) const;
  void require_unit_alignment(const Local& tensor, const Instruction& at) const;
  /// From `offset` on, whatever buffers lie there.
  Local part_of_unified_buffer(std::uint64_t offset, Type type) {
    return {&whole_, 0, offset, whole_.size - offset, type};
  }
  /// Makes bytes of UB unwritten, as those of a buffer that `at` has just given out.
  void make_fresh(std::uint64_t begin, std::uint64_t count, const Instruction& at);
  /// What is written from here on no longer depends on what has been read.
  void forget_unwritten() { unwritten_read_ = {}; }

  /// What is over, on any core, when a signal sent now on `pipe` arrives.
  Knowledge signal(Pipe pipe) const;
  void learn(const Knowledge& signal);

  void require_queues_empty() const;
  /// Refuses what would disturb the next kernel, and writes the data cache back.
  void finish();

  /// What one instruction leaves for later ones.
  struct Registers {
    bool mask_counts = false;
    std::array<std::uint64_t, 2> mask{UINT64_MAX, UINT64_MAX};
    Storage comparison{16};
    Reduced reduced{0};
    std::array<std::uint32_t, 4> merged{};
    std::optional<double> dequantising_scale;
    std::optional<std::uint64_t> pad_value;
    Atomic atomic = Atomic::none;
    std::optional<Type> atomic_type;
    std::pair<std::uintptr_t, std::uint64_t> last_polled;
    int polls = 0;
    int flushes_in_a_row = 0;
  };

  Grid& grid;
  std::uint32_t index;
  Ordering ordering;
  Knowledge others_finished;
  Registers registers;
  std::optional<Recorder> recorder;  ///< Only in a trace.
  Storage unified_buffer{whole_unified_buffer_bytes};
  std::uint64_t unified_buffer_used = 0;  ///< By the TPipe.
  /// Holds the tensors that the kernel has placed itself, and is as long as they reach.
  Buffer placed{0, 0, nullptr, Buffer::State::held, {"", Site()}};
  std::map<const void*, std::uint64_t> arrays;  ///< Where those start, by their declaration.
  /// The launch has ended without it, after a fault elsewhere or an interrupt.
  std::atomic<bool> is_abandoned = false;
  bool has_pipe = false;
  bool has_matmul = false;
  /// Those from before a TPipe::Reset stay, retired, so that a late use can be reported.
  std::deque<Buffer> buffers;
  std::deque<Queue> queues;
  std::map<std::tuple<Pipe, Pipe, std::int32_t>, Flag> flags;
  std::set<std::tuple<Pipe, Pipe, std::int32_t>> taken_event_ids;
  std::map<std::uintptr_t, CacheLine> data_cache;

 private:
  struct Abandoned {};

  struct Record {
    Issued by;
    Clock over{};  ///< What has finished once it has.
  };
  /// Where unwritten bytes came from, as places in `issued_`.
  struct Origin {
    std::uint32_t left_by = 0;
    std::uint32_t first_read_by = 0;
  };
  /// The last accesses to a unit of UB, as places in `issued_`.
  struct UnitHistory {
    std::uint32_t write = 0;
    std::array<std::uint32_t, pipe_count> reads{};
    Origin origin;
  };

  std::uint32_t place_of(const Issued& by);
  void check_tensor(const Local& tensor, std::uint64_t end, const Instruction& at) const;
  void require_order(const Issued& earlier, const Issued& later, const char* memory,
                     std::uint64_t byte) const;
  void wait_for_other_pipes(std::uint64_t begin, std::uint64_t count, Access kind);
  void note_unwritten(std::uint64_t begin, std::uint64_t count, const Issued& by);
  void check_against(const std::vector<GlobalAccess>& earlier, const GlobalAccess& later,
                     bool both_write, std::uintptr_t allocation) const;

  Buffer whole_{0, whole_unified_buffer_bytes, nullptr, Buffer::State::held, {"", Site()}};
  std::vector<Record> issued_{Record{}};
  std::optional<Origin> unwritten_read_;
  std::vector<UnitHistory> units_ =
      std::vector<UnitHistory>(whole_unified_buffer_bytes / unit_bytes);
};

}  // namespace wavetile::sim
