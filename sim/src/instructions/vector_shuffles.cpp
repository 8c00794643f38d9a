// Vector instructions that put elements in another order: compacting, transposing and sorting.
#include <cmath>
#include <numeric>

#include "instructions/repeats.h"

namespace wavetile::sim {
namespace {

constexpr std::uint64_t record_bytes = 8;
constexpr std::uint64_t index_bytes = 4;  // The second half of a record.
constexpr std::uint64_t list_blocks = 16;

std::uint64_t checked_count(std::int64_t count, const Instruction& at) {
  require(count >= 0, "out of range: a count is negative", at);
  return static_cast<std::uint64_t>(count);
}

/// Writes records in the order of their scores, each run by itself. Ties keep their order. A run
/// with a score that nothing has written has no order, so all of it is unwritten.
void write_sorted(const Bytes& records, std::uint64_t count, Type type, const Bytes& to) {
  std::vector<std::uint64_t> places(count);
  std::iota(places.begin(), places.end(), 0);
  const auto score = [&](std::uint64_t place) {
    const double value = decode(type, (records + place * record_bytes).values);
    return std::isnan(value) ? std::numeric_limits<double>::infinity() : value;
  };
  std::ranges::stable_sort(places, std::greater(), score);
  bool is_written = true;
  for (std::uint64_t i = 0; i < count; ++i) {
    const Bytes record = records + places[i] * record_bytes;
    (to + i * record_bytes).assign(record, record_bytes);
    is_written &= record.all_written(size_of(type));
  }
  if (!is_written) to.mark(count * record_bytes, false);
}

/// Merges one repeat's lists, which are in `records` one after another.
std::array<std::uint32_t, 4> count_taken(const Bytes& records, Type type,
                                         const std::array<std::uint32_t, 4>& lengths) {
  std::array<std::uint32_t, 4> starts{};
  std::exclusive_scan(lengths.begin(), lengths.end(), starts.begin(), 0U);
  std::array<std::uint32_t, 4> taken{};
  const auto head = [&](std::size_t list) {
    return decode(type, (records + (starts[list] + taken[list]) * record_bytes).values);
  };
  for (;;) {
    std::optional<std::size_t> best;
    for (std::size_t list = 0; list < lengths.size(); ++list) {
      if (lengths[list] > 0 && (!best || head(list) > head(*best))) best = list;
    }
    if (!best || ++taken[*best] == lengths[*best]) return taken;
  }
}

}  // namespace

std::uint64_t compact(const Local& destination, const Strided& source, const Sieve& sieve,
                      std::int64_t rows, std::int64_t columns, const Instruction& at) {
  constexpr std::uint8_t patterns[] = {0, 0x55, 0xAA, 0x11, 0x22, 0x44, 0x88, 0xFF};
  using enum Type;
  require_type(source.tensor.type, {float32, half, bfloat16, int16, uint16, int32, uint32}, at);
  const bool has_bits = sieve.bits.tensor.buffer != nullptr;
  require(has_bits || (1 <= sieve.pattern && sieve.pattern <= 7),
          "out of range: the pattern must be from 1 to 7", at);
  const std::uint64_t size = size_of(source.tensor.type);
  const std::uint64_t row_bytes = checked_count(columns, at) * size;
  const auto in_bytes = [](std::int64_t stride) {
    return static_cast<std::uint64_t>(stride) * unit_bytes;
  };
  Pass pass(checked_count(rows, at) * std::max<std::uint64_t>(row_bytes, repeat_bytes),
            costs::simple, at);
  Storage kept(static_cast<std::uint64_t>(rows) * row_bytes + 1);
  std::uint64_t count = 0;
  for (std::uint64_t row = 0; row < static_cast<std::uint64_t>(rows) && columns > 0; ++row) {
    const std::uint64_t bit_bytes = (row_bytes / size + 7) / 8;
    Storage bits =
        has_bits ? pass.read(sieve.bits.tensor, row * in_bytes(sieve.bits.repeat_stride), bit_bytes)
                 : Storage(bit_bytes);
    for (std::uint64_t i = 0; !has_bits && i < bit_bytes; ++i)
      bits.at(i).assign(&patterns[sieve.pattern], 1);
    for (std::uint64_t byte = 0; byte < row_bytes; byte += unit_bytes) {
      const std::uint64_t block_bytes = std::min(unit_bytes, row_bytes - byte);
      Storage block = pass.read(
          source.tensor,
          row * in_bytes(source.repeat_stride) + byte / unit_bytes * in_bytes(source.block_stride),
          block_bytes);
      for (std::uint64_t within = 0; within < block_bytes; within += size) {
        const std::uint64_t lane = (byte + within) / size;
        const Bytes choice = bits.at(lane / 8);
        if ((*choice.written >> lane % 8 & 1U) == 0)
          pass.core.complain_of_unwritten(at, "the pattern");
        if ((*choice.values >> lane % 8 & 1U) != 0)
          kept.at(count++ * size).assign(block.at(within), size);
      }
    }
  }
  pass.write(destination, 0, count * size).assign(kept.at(0), count * size);
  return count;
}

void transpose_blocks(const BlockList& destination, const BlockList& source, std::int64_t repeats,
                      const Instruction& at) {
  const std::uint64_t size = size_of(source.blocks[0].type);
  require(size <= 4, "unsupported type: its elements must have at most 4 bytes", at);
  const std::uint64_t block_bytes = size == 1 ? unit_bytes / 2 : unit_bytes;
  const std::uint64_t width = block_bytes / size;
  Pass pass(checked_count(repeats, at) * list_blocks * unit_bytes, costs::transpose, at);
  for (std::int64_t repeat = 0; repeat < repeats; ++repeat) {
    // A lone repeat starts one stride on.
    const auto start = [&](const BlockList& list) {
      return static_cast<std::uint64_t>((repeats == 1 ? 1 : repeat) * list.repeat_stride) *
                 unit_bytes +
             (size == 1 && list.is_high_half ? block_bytes : 0);
    };
    Storage columns(list_blocks * block_bytes);
    for (std::uint64_t row = 0; row < list_blocks; ++row) {
      Storage block = pass.read(source.blocks[row], start(source), block_bytes);
      for (std::uint64_t column = 0; column < width; ++column)
        columns.at((column * list_blocks + row) * size).assign(block.at(column * size), size);
    }
    for (std::uint64_t i = 0; i < list_blocks; ++i) {
      pass.write(destination.blocks[i], start(destination), block_bytes)
          .assign(columns.at(i * block_bytes), block_bytes);
    }
  }
}

void transpose(const Local& destination, const Local& source, std::int64_t count, std::int64_t rows,
               std::int64_t columns, const Instruction& at) {
  const std::uint64_t size = size_of(source.type);
  const std::uint64_t height = checked_count(rows, at);
  const std::uint64_t width = checked_count(columns, at);
  const std::uint64_t bytes = checked_count(count, at) * height * width * size;
  if (height != list_blocks || width != list_blocks)
    require_apart(destination, bytes, source, bytes, at);
  Pass pass(bytes, costs::transpose, at);
  Storage from = pass.read(source, 0, bytes);
  const Bytes to = pass.write(destination, 0, bytes);
  for (std::uint64_t i = 0; i < bytes / size; ++i) {
    const std::uint64_t within = i % (height * width);
    (to + (i - within + within % width * height + within / width) * size)
        .assign(from.at(i * size), size);
  }
}

void sort_runs(const Local& destination, const Local& scores, const Local& indices,
               std::int64_t count, std::int64_t run, const Instruction& at) {
  require_type(scores.type, {Type::float32, Type::half}, at);
  const std::uint64_t size = size_of(scores.type);
  const std::uint64_t all = checked_count(count, at);
  Pass pass(all * record_bytes, costs::sort, at);
  Storage given_scores = pass.read(scores, 0, all * size);
  Storage given_indices = pass.read(indices, 0, all * index_bytes);
  Storage records(all * record_bytes + 1);
  for (std::uint64_t i = 0; i < all; ++i) {
    const Bytes record = records.at(i * record_bytes);
    record.mark(record_bytes, true);  // Half a score's place is spare, and holds zeros.
    record.assign(given_scores.at(i * size), size);
    (record + index_bytes).assign(given_indices.at(i * index_bytes), index_bytes);
  }
  const Bytes to = pass.write(destination, 0, all * record_bytes);
  for (std::uint64_t first = 0; first < all; first += static_cast<std::uint64_t>(run)) {
    write_sorted(records.at(first * record_bytes), static_cast<std::uint64_t>(run), scores.type,
                 to + first * record_bytes);
  }
}

std::array<std::uint32_t, 4> merge(const Local& destination, const std::array<Local, 4>& lists,
                                   const std::array<std::uint32_t, 4>& lengths,
                                   bool stops_at_first_end, std::int64_t repeats,
                                   const Instruction& at) {
  const Type type = destination.type;
  require_type(type, {Type::float32, Type::half}, at);
  const std::uint64_t bytes = std::accumulate(lengths.begin(), lengths.end(), 0U) * record_bytes;
  Pass pass(checked_count(repeats, at) * bytes, costs::sort, at);
  std::array<std::uint32_t, 4>& taken = pass.core.registers.merged;
  taken = lengths;
  for (std::uint64_t start = 0; start < static_cast<std::uint64_t>(repeats) * bytes;
       start += bytes) {
    Storage records(bytes);
    for (std::uint64_t list = 0, done = 0; list < lists.size();
         done += lengths[list++] * record_bytes) {
      if (lengths[list] == 0) continue;
      // A list may start on any record.
      const Local& given = lists[list];
      const std::uint64_t lead = given.offset % unit_bytes;
      const std::uint64_t length = lengths[list] * record_bytes;
      require_apart(destination, bytes, given, length, at);
      records.at(done).assign(
          pass.read({given.buffer, given.lease, given.offset - lead, given.size + lead, type},
                    start + lead, length)
              .at(0),
          length);
    }
    if (stops_at_first_end) taken = count_taken(records.at(0), type, lengths);
    Storage sorted(bytes);
    write_sorted(records.at(0), bytes / record_bytes, type, sorted.at(0));
    const std::uint64_t kept = std::accumulate(taken.begin(), taken.end(), 0U) * record_bytes;
    pass.write(destination, start, kept).assign(sorted.at(0), kept);
  }
  return taken;
}

std::array<std::uint32_t, 4> last_merge() { return Core::current().registers.merged; }

void split_records(const Local& scores, const Local& indices, const Local& records,
                   std::int64_t count, const Instruction& at) {
  const std::uint64_t size = size_of(scores.type);
  const std::uint64_t all = checked_count(count, at);
  Pass pass(2 * all * record_bytes, costs::simple, at);
  Storage from = pass.read(records, 0, all * record_bytes);
  const Bytes to_scores = pass.write(scores, 0, all * size);
  const Bytes to_indices = pass.write(indices, 0, all * index_bytes);
  for (std::uint64_t i = 0; i < all; ++i) {
    (to_scores + i * size).assign(from.at(i * record_bytes), size);
    (to_indices + i * index_bytes).assign(from.at(i * record_bytes + index_bytes), index_bytes);
  }
}

}  // namespace wavetile::sim
