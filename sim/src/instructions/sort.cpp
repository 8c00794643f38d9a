// Sort, MrgSort and Extract.
#include <cmath>
#include <numeric>

#include "checks/all_checks.h"
#include "instructions/bulk_instruction.h"
#include "instructions/kernel_type.h"

namespace wavetile::sim {
namespace {

constexpr std::uint64_t index_bytes = 4;  // The second half of a record.

/// Writes records in the order of their scores, and ties in the order that they had. If any score
/// is unwritten the order is unknown, so all that it writes is then unwritten.
void write_sorted(const Bytes& records, std::uint64_t count, Type type, const Bytes& to) {
  std::vector<std::uint64_t> places(count);
  std::iota(places.begin(), places.end(), 0);
  const auto score = [&](std::uint64_t place) {
    const double value = decode(type, (records + place * sort_record_bytes).values);
    return std::isnan(value) ? std::numeric_limits<double>::infinity() : value;
  };
  std::ranges::stable_sort(places, std::greater(), score);
  bool is_written = true;
  for (std::uint64_t i = 0; i < count; ++i) {
    const Bytes record = records + places[i] * sort_record_bytes;
    (to + i * sort_record_bytes).assign(record, sort_record_bytes);
    is_written &= record.all_written(size_of(type));
  }
  if (!is_written) to.mark(count * sort_record_bytes, false);
}

/// Returns how many records a merge takes from each list until one list is used up. The lists lie
/// in `records` one after another.
MrgSortCounts count_until_first_end(const Bytes& records, Type type, const MrgSortCounts& lengths) {
  MrgSortCounts starts{};
  std::exclusive_scan(lengths.begin(), lengths.end(), starts.begin(), 0U);
  MrgSortCounts taken{};
  const auto head = [&](std::size_t list) {
    return decode(type, (records + (starts[list] + taken[list]) * sort_record_bytes).values);
  };
  for (;;) {
    std::optional<std::size_t> best;
    for (std::size_t list = 0; list < lengths.size(); ++list) {
      if (lengths[list] > 0 && (!best || head(list) > head(*best))) best = list;
    }
    if (!best || ++taken[*best] == lengths[*best]) return taken;
  }
}

/// A list may start on any record, so it is addressed from the start of that record's data block.
Storage read_list(BulkInstruction& instruction, Local list, std::uint64_t offset,
                  std::uint64_t bytes) {
  const std::uint64_t lead = list.offset % data_block_bytes;
  list.offset -= lead;
  list.size += lead;
  return instruction.read(list, lead + offset, bytes);
}

}  // namespace

void request::Sort::execute() const {
  if (!runs_on_vector_core(at)) return;
  Core& core = check_request(*this);
  const std::uint64_t size = size_of(scores.type);
  const auto all = static_cast<std::uint64_t>(count);
  const auto run = static_cast<std::uint64_t>(run_length);
  BulkInstruction instruction(core, all * sort_record_bytes, costs::sort, at);
  const Storage given_scores = instruction.read(scores, 0, all * size);
  const Storage given_indices = instruction.read(indices, 0, all * index_bytes);
  const Storage records(all * sort_record_bytes + 1);
  for (std::uint64_t i = 0; i < all; ++i) {
    const Bytes record = records.at(i * sort_record_bytes);
    record.mark(sort_record_bytes, true);  // A score of 16 bits is followed by zeros.
    record.assign(given_scores.at(i * size), size);
    (record + index_bytes).assign(given_indices.at(i * index_bytes), index_bytes);
  }
  const Bytes to = instruction.write(dst, 0, all * sort_record_bytes);
  for (std::uint64_t first = 0; first < all; first += run)
    write_sorted(records.at(first * sort_record_bytes), run, scores.type,
                 to + first * sort_record_bytes);
}

void request::MrgSort::execute() const {
  if (!runs_on_vector_core(at)) return;
  Core& core = check_request(*this);
  const std::uint64_t bytes = bytes_of_records(lengths);
  const std::uint64_t all_bytes = static_cast<std::uint64_t>(repeats) * bytes;
  BulkInstruction instruction(core, all_bytes, costs::sort, at);
  MrgSortCounts& taken = core.registers.mrg_sort_result;
  taken = lengths;
  for (std::uint64_t start = 0; start < all_bytes; start += bytes) {
    const Storage records(bytes);
    for (std::uint64_t list = 0, done = 0; list < lists.size(); ++list) {
      const std::uint64_t length = lengths[list] * sort_record_bytes;
      if (length == 0) continue;
      records.at(done).assign(read_list(instruction, lists[list], start, length).at(0), length);
      done += length;
    }
    if (stops_at_first_end) taken = count_until_first_end(records.at(0), dst.type, lengths);
    const Storage sorted(bytes);
    write_sorted(records.at(0), bytes / sort_record_bytes, dst.type, sorted.at(0));
    const std::uint64_t kept = bytes_of_records(taken);
    instruction.write(dst, start, kept).assign(sorted.at(0), kept);
  }
}

MrgSortCounts request::GetMrgSortResult::execute() const {
  return check_request(*this).registers.mrg_sort_result;
}

void request::Extract::execute() const {
  if (!runs_on_vector_core(at)) return;
  Core& core = check_request(*this);
  const std::uint64_t size = size_of(scores.type);
  const auto all = static_cast<std::uint64_t>(count);
  BulkInstruction instruction(core, 2 * all * sort_record_bytes, costs::simple, at);
  const Storage from = instruction.read(records, 0, all * sort_record_bytes);
  const Bytes to_scores = instruction.write(scores, 0, all * size);
  const Bytes to_indices = instruction.write(indices, 0, all * index_bytes);
  for (std::uint64_t i = 0; i < all; ++i) {
    (to_scores + i * size).assign(from.at(i * sort_record_bytes), size);
    (to_indices + i * index_bytes)
        .assign(from.at(i * sort_record_bytes + index_bytes), index_bytes);
  }
}

}  // namespace wavetile::sim
