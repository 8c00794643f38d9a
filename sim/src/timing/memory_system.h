// The L2 cache and HBM, which all cores share.
#pragma once

#include <unordered_map>

#include "machine/memory.h"
#include "wavetile/sim/simulator.h"

namespace wavetile::sim {

/// Rows of GM that a core reads or writes.
struct Transfer {
  enum class Kind : std::uint8_t { read, read_past_l2, write };

  std::uint8_t* sectors = nullptr;  ///< The state in L2 of each sector of its allocation.
  std::uint64_t offset = 0;
  std::uint64_t pitch = 0;
  std::uint32_t rows = 0;
  std::uint32_t row_bytes = 0;
  Kind kind = Kind::read;
};

/// Times are in cycles.
class MemorySystem {
 public:
  /// Serves one transfer at a time, in the order in which they start.
  struct Channel {
    double serve(double now, double bytes);

    double bytes_per_cycle;
    double free_at = 0;
    double busy = 0;
  };
  struct Times {
    double pipe_free;  ///< The next copy does not wait for this one's latency.
    double done;
  };

  explicit MemorySystem(const Soc& soc);

  /// Returns the state in L2 of each sector of `allocation`.
  std::uint8_t* sectors_of(const Allocation& allocation);
  /// Calls must come in the order of `now`.
  Times move(const Transfer& transfer, double now);

  Channel hbm;
  Channel l2;

 private:
  struct Misses {
    double fetched = 0;
    double written_back = 0;
  };

  /// Returns whether a dirty sector had to make way.
  bool insert(std::uint8_t& sector);
  /// Passes a row of sectors through L2, and counts those that go to or from HBM.
  Misses touch(std::span<std::uint8_t> row, Transfer::Kind kind);

  std::size_t capacity_;
  std::vector<std::uint8_t*> resident_;
  std::size_t clock_hand_ = 0;
  std::unordered_map<std::uint64_t, std::vector<std::uint8_t>> sectors_;
};

}  // namespace wavetile::sim
