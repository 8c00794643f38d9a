// Sizes of an Atlas A2 core. Those that host code needs too are in wavetile/sim/simulator.h.
#pragma once

#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>
#include <utility>

#include "wavetile/sim/simulator.h"

namespace wavetile::sim {

/// UB is addressed, and copies are padded, in data blocks of this many bytes.
inline constexpr std::uint64_t data_block_bytes = 32;
/// What the vector unit takes of each operand in one repeat.
inline constexpr std::size_t repeat_bytes = 256;
inline constexpr std::size_t blocks_per_repeat = repeat_bytes / data_block_bytes;
/// A repeat has this many elements of 16 bits, and the mask register a bit for each.
inline constexpr std::size_t max_lanes = repeat_bytes / 2;
/// All of UB, with the bytes that the system keeps from a TPipe.
inline constexpr std::uint64_t whole_unified_buffer_bytes = std::uint64_t{192} * 1024;
/// Select keeps its own state at the start of the last 8 KiB of UB.
inline constexpr std::uint64_t select_state_address = std::uint64_t{184} * 1024;
inline constexpr std::uint64_t data_cache_line_bytes = 64;
/// The event ids of each pair of pipes.
inline constexpr std::int32_t event_ids = 8;
inline constexpr std::uint32_t cross_core_flag_ids = 16;
/// A cross-core flag counts in four bits.
inline constexpr std::size_t cross_core_flag_counts = 15;
/// A sorted record is a score and an index.
inline constexpr std::uint64_t sort_record_bytes = 8;

/// The size of the lists that MrgSort merges, given the records in each.
inline std::uint64_t bytes_of_records(std::span<const std::uint32_t> counts) {
  return std::accumulate(counts.begin(), counts.end(), 0U) * sort_record_bytes;
}
/// The cube works on square blocks, which the vendor calls fractals. Transpose does too.
inline constexpr std::int64_t fractal_side = 16;
/// A fractal of a factor has 16 rows of one data block. One of sums has 16 by 16 of four bytes.
inline constexpr std::uint64_t fractal_bytes = 512;
inline constexpr std::uint64_t fractal_of_sums_bytes = 1024;

inline constexpr std::size_t memory_count = 7;
constexpr std::size_t index_of(Memory memory) { return static_cast<std::size_t>(memory); }

/// All of a memory, with the bytes that the system keeps.
constexpr std::uint64_t capacity_of(Memory memory) {
  constexpr std::uint64_t capacities[memory_count] = {
      whole_unified_buffer_bytes, std::uint64_t{512} * 1024, l0_operand_bytes,
      l0_operand_bytes,           l0_result_bytes,           bias_table_bytes,
      std::uint64_t{7} * 1024};
  return capacities[index_of(memory)];
}

/// The simulator gives all of a core's memories one range of local addresses, which starts with UB.
/// Each of the others is followed by as much again, where Matmul keeps what it shows to a callback.
constexpr std::uint64_t local_address_of(Memory memory) {
  std::uint64_t address = 0;
  for (std::size_t earlier = 0; earlier < index_of(memory); ++earlier)
    address += capacity_of(static_cast<Memory>(earlier)) * (earlier == 0 ? 1 : 2);
  return address;
}
constexpr std::uint64_t local_address_of(const Local& tensor) {
  return local_address_of(tensor.memory) + tensor.offset;
}
inline constexpr std::uint64_t local_addresses =
    local_address_of(Memory::fixpipe_buffer) + capacity_of(Memory::fixpipe_buffer);

constexpr std::uint64_t round_up_to_blocks(std::uint64_t bytes) {
  return (bytes + data_block_bytes - 1) / data_block_bytes * data_block_bytes;
}

/// Returns the index of the first data block that the bytes lie in, and one past the last.
constexpr std::pair<std::uint64_t, std::uint64_t> data_blocks_of(std::uint64_t begin,
                                                                 std::uint64_t count) {
  return {begin / data_block_bytes, round_up_to_blocks(begin + count) / data_block_bytes};
}

}  // namespace wavetile::sim
