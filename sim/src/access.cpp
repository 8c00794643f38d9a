// The checks on every access to memory: bounds, lifetime and order.
#include "core.h"
#include "numbers.h"

namespace wavetile::sim {
namespace {

// Small enough that a page sees few copies, large enough that a copy touches few pages.
constexpr std::uintptr_t history_page_bytes = 4096;

/// Replaces the same access by the same pipe, if any. Cores take turns, so that is near the end.
void record(std::vector<GlobalAccess>& history, const GlobalAccess& now) {
  for (auto other = history.rbegin(); other != history.rend() && other->core == now.core; ++other) {
    if (other->by.pipe == now.by.pipe && other->begin == now.begin && other->end == now.end) {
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

void Core::require_order(const Issued& earlier, const Issued& later, const char* memory) const {
  if (ordering.precedes(earlier, later.pipe)) return;
  if (earlier.pipe == later.pipe) {
    if (earlier.number == later.number) return;
    fault(later.at, "missing synchronisation: it may overtake ", earlier.at,
          ", which writes the same ", memory, "; put PipeBarrier<PIPE_", later.pipe,
          "> between them");
  }
  fault(later.at, "missing synchronisation: ", earlier.at, " may still be using the same ", memory,
        "; order them with a queue or the event ", earlier.pipe, '_', later.pipe);
}

void Core::stall_scalar_pipe(std::uint64_t begin, std::uint64_t count, Access kind) {
  for (std::uint64_t unit = begin / unit_bytes; unit * unit_bytes < begin + count; ++unit) {
    recorder->wait_for(issued_[units_[unit].write]);
    if (kind != Access::write) continue;
    for (const std::uint32_t read : units_[unit].reads) recorder->wait_for(issued_[read]);
  }
}

Bytes Core::access(const Local& tensor, std::uint64_t offset, std::uint64_t count, Access kind,
                   const Issued& by) {
  const Buffer* buffer = tensor.buffer;
  if (buffer == nullptr)
    fault(by.at, "the LocalTensor has no buffer; call InitBuffer and get it from there");
  if (buffer->state != Buffer::State::held || buffer->lease != tensor.lease) {
    fault(by.at, "queue misuse: the tensor's buffer was handed on by ", buffer->last_change);
  }
  if (offset + count > tensor.size) {
    fault(by.at, "out of bounds: it needs ", offset + count, " bytes of a LocalTensor that has ",
          tensor.size);
  }
  const std::uint64_t begin = tensor.offset + offset;
  // In UB, the compiler orders the scalar pipe against the others.
  if (by.pipe == Pipe::scalar) {
    if (recorder) stall_scalar_pipe(begin, count, kind);
    return unified_buffer.at(begin);
  }
  if (recorder && buffer->ordinal > 0) recorder->use_buffer(buffer->ordinal);

  if (issued_.back().pipe != by.pipe || issued_.back().number != by.number) issued_.push_back(by);
  const auto now = static_cast<std::uint32_t>(issued_.size() - 1);
  for (std::uint64_t unit = begin / unit_bytes; unit * unit_bytes < begin + count; ++unit) {
    UnitHistory& history = units_[unit];
    // Readers first: waiting for them also waits for the write that they read.
    if (kind == Access::write) {
      for (const std::uint32_t read : history.reads) require_order(issued_[read], by, "UB");
    }
    require_order(issued_[history.write], by, "UB");
    if (kind == Access::read && history.write == now) {
      fault(by.at, "forbidden overlap: a repeat reads what an earlier repeat wrote");
    }
    if (kind == Access::write) {
      history = {.write = now};
    } else {
      history.reads[index_of(by.pipe)] = now;
    }
  }
  return unified_buffer.at(begin);
}

std::shared_ptr<Allocation> Core::locate(const Global& tensor, std::uint64_t offset,
                                         std::uint64_t count, const Instruction& at) const {
  if (offset + count > tensor.size) {
    fault(at, "out of bounds: it needs ", offset + count, " bytes of a GlobalTensor that has ",
          tensor.size);
  }
  std::shared_ptr<Allocation> allocation = find_allocation(tensor.address, offset + count);
  if (!allocation) fault(at, "out of bounds: the bytes lie outside every device allocation");
  if (tensor.address % size_of(tensor.type) != 0) {
    fault(at, "misaligned: a GM operand of ", tensor.type, " must start on a multiple of ",
          size_of(tensor.type), " bytes");
  }
  return allocation;
}

void Core::check_against(const std::vector<GlobalAccess>& earlier, const GlobalAccess& later,
                         bool both_write) const {
  for (const GlobalAccess& other : earlier) {
    if (other.end <= later.begin || later.end <= other.begin) continue;
    if (other.core == index) {
      require_order(other.by, later.by, "GM");
    } else if (!both_write) {
      fault(later.by.at, "race between cores: core ", other.core, " uses the same GM in ",
            other.by.at, ", and one of the two writes it; put SyncAll between them");
    } else if (other.by.pipe == Pipe::scalar || later.by.pipe == Pipe::scalar) {
      fault(later.by.at, "race between cores: SetValue writes back a whole 64-byte line, and core ",
            other.core, " writes to the same line in ", other.by.at);
    } else {
      fault(later.by.at, "race between cores: core ", other.core, " writes the same bytes in ",
            other.by.at);
    }
  }
}

Bytes Core::access(const Global& tensor, std::uint64_t offset, std::uint64_t count, Access kind,
                   const Issued& by) {
  const std::shared_ptr<Allocation> allocation = locate(tensor, offset, count, by.at);
  const GlobalAccess now{tensor.address + offset, tensor.address + offset + count, index, by};
  if (by.pipe != Pipe::scalar) {
    const auto dirty = grid.dirty_lines.lower_bound(now.begin - now.begin % data_cache_line_bytes);
    if (dirty != grid.dirty_lines.end() && dirty->first < now.end) {
      fault(by.at, "stale data: copies bypass the data cache, where core ", dirty->second.first,
            " still holds this line from ", dirty->second.second,
            "; call DataCacheCleanAndInvalid");
    }
  }
  for (std::uintptr_t page = now.begin / history_page_bytes; page * history_page_bytes < now.end;
       ++page) {
    PageHistory& history = grid.history[page];
    check_against(history.writes, now, kind == Access::write);
    if (kind == Access::write) check_against(history.reads, now, false);
    record(kind == Access::write ? history.writes : history.reads, now);
  }
  return allocation->at(now.begin);
}

}  // namespace wavetile::sim
