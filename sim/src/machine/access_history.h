// Which instructions have used each part of GM and of a core's own memories.
#pragma once

#include <unordered_map>
#include <vector>

#include "machine/sizes.h"
#include "machine/vector_clocks.h"

namespace wavetile::sim {

enum class Access : std::uint8_t {
  read,
  /// In UB, a read that may see what the same instruction has written. In GM, an atomic write.
  accumulate,
  write,
  /// A write of the values that are there already.
  rewrite
};

/// The last accesses to each data block of a core's own memories. The scalar pipe's are not in the
/// log, since a loop can make hundreds of millions.
class LocalHistory {
 public:
  /// An instruction's place in the log. 0 means no instruction.
  using Entry = std::uint32_t;

  struct Logged {
    Issued by;
    VectorClock finished{};  ///< What has finished once this instruction has.
    bool is_fill = false;    ///< Whether it writes one constant everywhere.
  };
  struct LastAccesses {
    Entry write = 0;
    /// A bit for each byte that this write, or a vector write that it may overtake, has written.
    std::uint32_t written_bytes = 0;
    std::array<Entry, 3> reads{};  ///< Since that write, in the places that `reader_of` gives.
  };

  struct ScalarAccesses {
    Issued write;
    Issued read;
  };

  /// No memory is read by more than three pipes. Fewer places make each write quicker to check.
  static constexpr std::size_t reader_of(Pipe pipe) {
    return pipe == Pipe::mte3 ? 1 : pipe == Pipe::mte2 || pipe == Pipe::fixpipe ? 2 : 0;
  }

  /// Makes room for the data blocks up to that local address. A vector core needs only UB's.
  void reach(std::uint64_t end) {
    if (end > blocks_.size() * data_block_bytes) blocks_.resize(local_addresses / data_block_bytes);
  }
  void forget(std::uint64_t begin, std::uint64_t count) {
    reach(begin + count);
    const auto [first, end] = data_blocks_of(begin, count);
    std::fill(blocks_.data() + first, blocks_.data() + end, LastAccesses{});
  }
  /// Adds the instruction to the log, unless it is the last there already.
  Entry log(const Issued& by, const PipeClocks& clocks) {
    if (log_.back().by.pipe != by.pipe || log_.back().by.number != by.number)
      log_.push_back({by, clocks.signal(by.pipe)});
    return static_cast<Entry>(log_.size() - 1);
  }
  const Logged& operator[](Entry entry) const { return log_[entry]; }
  LastAccesses& of_block(std::uint64_t block) { return blocks_[block]; }
  /// These are kept only without auto-sync, which finishes them before any later instruction.
  ScalarAccesses& scalar_accesses_of(std::uint64_t block) {
    scalar_accesses_.resize(blocks_.size());
    return scalar_accesses_[block];
  }
  bool has_scalar_accesses() const { return !scalar_accesses_.empty(); }
  void mark_last_as_fill() { log_.back().is_fill = true; }

 private:
  std::vector<Logged> log_{Logged{}};
  std::vector<LastAccesses> blocks_ =
      std::vector<LastAccesses>(whole_unified_buffer_bytes / data_block_bytes);
  std::vector<ScalarAccesses> scalar_accesses_;
};

/// An instruction's access to a range of addresses in GM.
struct GmRecord {
  std::uintptr_t begin;
  std::uintptr_t end;
  std::uint32_t core;
  Issued by;
  Access kind;
};

/// Every core's accesses to GM since the last SyncAll.
class GmHistory {
 public:
  /// Records the access. Before that, it calls `visit` with each earlier access to the same bytes,
  /// unless both only read.
  template <class Visit>
  void record(const GmRecord& access, const Visit& visit) {
    const auto visit_overlapping = [&](const std::vector<GmRecord>& accesses) {
      for (const GmRecord& earlier : accesses) {
        if (access.begin < earlier.end && earlier.begin < access.end) visit(earlier);
      }
    };
    const bool writes = access.kind != Access::read;
    for (std::uintptr_t index = access.begin / page_bytes; index * page_bytes < access.end;
         ++index) {
      Page& page = pages_[index];
      visit_overlapping(page.writes);
      if (writes) visit_overlapping(page.reads);
      add(writes ? page.writes : page.reads, access);
    }
  }
  void clear() { pages_.clear(); }

 private:
  // Small enough that a page sees few copies, large enough that a copy touches few pages.
  static constexpr std::uintptr_t page_bytes = 4096;

  struct Page {
    std::vector<GmRecord> reads;
    std::vector<GmRecord> writes;
  };

  /// An access replaces an equal one by the same pipe, so that a loop does not grow the list. Cores
  /// take turns, so only the entries at the end need to be searched.
  static void add(std::vector<GmRecord>& accesses, const GmRecord& access) {
    for (auto other = accesses.rbegin(); other != accesses.rend() && other->core == access.core;
         ++other) {
      if (other->by.pipe == access.by.pipe && other->begin == access.begin &&
          other->end == access.end && other->kind == access.kind) {
        *other = access;
        return;
      }
    }
    accesses.push_back(access);
  }

  std::unordered_map<std::uintptr_t, Page> pages_;
};

}  // namespace wavetile::sim
