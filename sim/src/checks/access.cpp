// The checks on every access to memory: bounds, lifetime and order.
#include "machine/core.h"
#include "machine/numbers.h"

namespace wavetile::sim {
namespace {

// Small enough that a page sees few copies, large enough that a copy touches few pages.
constexpr std::uintptr_t history_page_bytes = 4096;

/// Replaces the same access by the same pipe, if any. Cores take turns, so that is near the end.
void record(std::vector<GlobalAccess>& history, const GlobalAccess& now) {
  for (auto other = history.rbegin(); other != history.rend() && other->core == now.core; ++other) {
    if (other->by.pipe == now.by.pipe && other->begin == now.begin && other->end == now.end &&
        other->kind == now.kind) {
      *other = now;
      return;
    }
  }
  history.push_back(now);
}

}  // namespace

void Core::require_unit_alignment(const Local& tensor, const Instruction& at) const {
  if (tensor.offset % unit_bytes != 0) {
    fault(at, "misaligned: a UB operand starts ", tensor.offset % unit_bytes,
          " bytes past a multiple of ", unit_bytes);
  }
}

void Core::require_order(const Issued& earlier, const Issued& later, const char* memory,
                         std::uint64_t byte) const {
  if (ordering.precedes(earlier, later.pipe)) return;
  if (earlier.pipe != later.pipe) {
    complain(Check::missing_synchronisation, later.at, "missing synchronisation: ", earlier.at,
             " may still be using the same ", memory, ", from byte ", byte,
             "; order them with a queue or the event ", earlier.pipe, '_', later.pipe);
  } else if (earlier.number != later.number) {
    complain(Check::missing_synchronisation, later.at, "missing synchronisation: it may overtake ",
             earlier.at, ", which writes the same ", memory, ", from byte ", byte,
             "; put PipeBarrier<PIPE_", later.pipe, "> between them");
  }
}

std::uint32_t Core::place_of(const Issued& by) {
  if (issued_.back().by.pipe != by.pipe || issued_.back().by.number != by.number)
    issued_.push_back({by, ordering.signal(by.pipe)});
  return static_cast<std::uint32_t>(issued_.size() - 1);
}

// In UB, the compiler makes the scalar pipe wait for the others. What it has waited for is then
// over for all that it hands out later.
void Core::wait_for_other_pipes(std::uint64_t begin, std::uint64_t count, Access kind) {
  const auto wait_for = [&](std::uint32_t place) {
    ordering.wait(Pipe::scalar, issued_[place].over);
    if (recorder) recorder->wait_for(issued_[place].by);
  };
  for (std::uint64_t unit = begin / unit_bytes; unit * unit_bytes < begin + count; ++unit) {
    wait_for(units_[unit].write);
    if (kind == Access::write) std::ranges::for_each(units_[unit].reads, wait_for);
  }
}

void Core::make_fresh(std::uint64_t begin, std::uint64_t count, const Instruction& at) {
  unified_buffer.at(begin).mark(count, false);
  issued_.push_back({{Pipe::scalar, 0, at}});
  for (std::uint64_t unit = begin / unit_bytes; unit * unit_bytes < begin + count; ++unit)
    units_[unit].origin = {static_cast<std::uint32_t>(issued_.size() - 1)};
}

void Core::note_unwritten(std::uint64_t begin, std::uint64_t count, const Issued& by) {
  const Bytes bytes = unified_buffer.at(begin);
  if (unwritten_read_ || bytes.all_written(count)) return;
  unwritten_read_ = units_[(begin + bytes.first_unwritten(count)) / unit_bytes].origin;
  if (unwritten_read_->first_read_by == 0 && by.pipe == Pipe::vector)
    unwritten_read_->first_read_by = place_of(by);
}

void Core::complain_of_unwritten(const Instruction& at, const char* what, const char* advice,
                                 bool may_be_harmless) const {
  const Origin origin = unwritten_read_.value_or(Origin{});
  const Issued& source = issued_[origin.left_by].by;
  std::string story = "UB that nothing had written";
  if (origin.left_by != 0) {
    story = source.number == 0 ? text("the buffer from ", source.at)
                               : text("bytes that ", source.at, " left without a value");
  }
  if (origin.first_read_by != 0)
    story += text(", first read by ", issued_[origin.first_read_by].by.at);
  report(grid.settings, Check::never_written, at.site,
         text("core ", index, ", ", at, ": ", what,
              " depends on memory that was never written: ", story, advice),
         may_be_harmless);
}

void Core::check_tensor(const Local& tensor, std::uint64_t end, const Instruction& at) const {
  const Buffer* buffer = tensor.buffer;
  if (buffer == nullptr)
    fault(at, "the LocalTensor has no buffer; call InitBuffer and get it from there");
  if (grid.settings.is_pedantic &&
      (buffer->state != Buffer::State::held || buffer->lease != tensor.lease))
    complain(Check::queue_misuse, at, "queue misuse: the tensor's buffer was handed on by ",
             buffer->last_change);
  // The device knows nothing of a tensor's length, but beyond its buffer lies another's.
  const std::uint64_t buffer_end = buffer->offset + buffer->size;
  const std::uint64_t room = grid.settings.is_pedantic || tensor.offset > buffer_end
                                 ? tensor.size
                                 : buffer_end - tensor.offset;
  if (end <= room) return;
  const std::string reason =
      text("out of bounds: it needs ", end, " bytes of a LocalTensor that has ", room);
  if (tensor.offset > whole_.size || end > whole_.size - tensor.offset) fault(at, reason);
  complain(Check::out_of_bounds, at, reason);
}

Bytes Core::access(const Local& tensor, std::uint64_t offset, std::uint64_t count, Access kind,
                   const Issued& by) {
  check_tensor(tensor, offset + count, by.at);
  const std::uint64_t begin = tensor.offset + offset;
  if (kind != Access::write) note_unwritten(begin, count, by);
  if (by.pipe == Pipe::scalar) {
    wait_for_other_pipes(begin, count, kind);
    return unified_buffer.at(begin);
  }
  if (recorder && tensor.buffer->ordinal > 0) recorder->use_buffer(tensor.buffer->ordinal);

  const std::uint32_t now = place_of(by);
  for (std::uint64_t unit = begin / unit_bytes; unit * unit_bytes < begin + count; ++unit) {
    UnitHistory& history = units_[unit];
    const std::uint64_t start = unit * unit_bytes;
    // Readers first: waiting for them also waits for the write that they read.
    if (kind == Access::write) {
      for (const std::uint32_t read : history.reads)
        require_order(issued_[read].by, by, "UB", start);
    }
    require_order(issued_[history.write].by, by, "UB", start);
    if (kind == Access::read && history.write == now)
      complain(Check::overlap, by.at,
               "forbidden overlap: a repeat reads what an earlier repeat wrote");
    if (kind == Access::write) {
      const bool is_whole = begin <= start && start + unit_bytes <= begin + count;
      history = {now, {}, unwritten_read_.value_or(is_whole ? Origin{now} : history.origin)};
    } else {
      history.reads[index_of(by.pipe)] = now;
    }
  }
  return unified_buffer.at(begin);
}

std::shared_ptr<Allocation> Core::locate(const Global& tensor, std::uint64_t offset,
                                         std::uint64_t count, const Instruction& at) const {
  if (offset + count > tensor.size && grid.settings.is_pedantic) {
    complain(Check::out_of_bounds, at, "out of bounds: it needs ", offset + count,
             " bytes of a GlobalTensor that has ", tensor.size);
  }
  std::shared_ptr<Allocation> allocation = find_allocation(tensor.address, 1);
  constexpr const char* outside = "out of bounds: the bytes lie outside every device allocation";
  if (!allocation) fault(at, outside);
  const std::uint64_t size = allocation->requested_bytes();
  const std::uint64_t end = tensor.address - allocation->begin() + offset + count;
  if (end > size + padding_after(size, grid.settings)) {
    const std::string reason = text(outside, "; they reach byte ", end, " of one of ", size);
    if (end > allocation->end() - allocation->begin()) fault(at, reason);
    complain(Check::out_of_bounds, at, reason);
  }
  if (tensor.address % size_of(tensor.type) != 0) {
    fault(at, "misaligned: a GM operand of ", tensor.type, " must start on a multiple of ",
          size_of(tensor.type), " bytes");
  }
  return allocation;
}

void Core::check_against(const std::vector<GlobalAccess>& earlier, const GlobalAccess& later,
                         bool both_write, std::uintptr_t allocation) const {
  for (const GlobalAccess& other : earlier) {
    if (other.end <= later.begin || later.end <= other.begin) continue;
    if (other.kind == Access::accumulate && later.kind == Access::accumulate) continue;
    const std::uint64_t first = std::max(other.begin, later.begin) - allocation;
    if (other.core == index) {
      require_order(other.by, later.by, "GM", first);
      continue;
    }
    if (later.kind == Access::rewrite && both_write && other.kind != Access::accumulate) continue;
    const auto known = others_finished.find(other.core);
    if (known != others_finished.end() && other.by.number <= known->second[index_of(other.by.pipe)])
      continue;
    const std::string place =
        text(" (bytes ", first, " to ", std::min(other.end, later.end) - allocation - 1,
             " of the allocation)");
    if (!both_write) {
      complain(Check::race, later.by.at, "race between cores: core ", other.core,
               " uses the same GM in ", other.by.at, place,
               ", and one of the two writes it; put SyncAll between them");
    } else if (other.by.pipe == Pipe::scalar || later.by.pipe == Pipe::scalar) {
      complain(Check::race, later.by.at,
               "race between cores: SetValue writes back a whole 64-byte line, and core ",
               other.core, " writes to the same line in ", other.by.at, place);
    } else {
      complain(Check::race, later.by.at, "race between cores: core ", other.core,
               " writes the same bytes in ", other.by.at, place);
    }
  }
}

Bytes Core::access(const Global& tensor, std::uint64_t offset, std::uint64_t count, Access kind,
                   const Issued& by) {
  const std::shared_ptr<Allocation> allocation = locate(tensor, offset, count, by.at);
  const GlobalAccess now{tensor.address + offset, tensor.address + offset + count, index, by, kind};
  const bool writes = kind != Access::read;
  if (by.pipe != Pipe::scalar) {
    const auto dirty = grid.dirty_lines.lower_bound(now.begin - now.begin % data_cache_line_bytes);
    if (dirty != grid.dirty_lines.end() && dirty->first < now.end) {
      complain(Check::stale_data, by.at, "stale data: copies bypass the data cache, where core ",
               dirty->second.first, " still holds this line from ", dirty->second.second,
               "; call DataCacheCleanAndInvalid");
    }
  }
  for (std::uintptr_t page = now.begin / history_page_bytes; page * history_page_bytes < now.end;
       ++page) {
    PageHistory& history = grid.history[page];
    check_against(history.writes, now, writes, allocation->begin());
    if (writes) check_against(history.reads, now, false, allocation->begin());
    record(writes ? history.writes : history.reads, now);
  }
  if (!grid.settings.is_pedantic) allocation->find_direct_writes(now.begin, now.end);
  return allocation->at(now.begin);
}

}  // namespace wavetile::sim
