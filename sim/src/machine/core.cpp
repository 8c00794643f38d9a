// This is the only file of the machine that knows its observers: the checks and the timing model.
#include "machine/core.h"

#include "checks/all_checks.h"
#include "machine/events.h"
#include "machine/numbers.h"
#include "timing/costs.h"
#include "timing/recorder.h"

namespace wavetile::sim {
namespace {

thread_local Core* current_core = nullptr;

std::unique_ptr<Recorder> make_recorder(const Grid& grid, std::uint32_t index) {
  if (grid.program == nullptr) return nullptr;
  const std::uint32_t block = grid.block_of(index) % grid.resident_blocks();
  const std::uint32_t per_block = grid.vector_cores_per_block();
  const std::uint32_t physical = grid.is_cube(index) ? grid.resident_blocks() * per_block + block
                                                     : block * per_block + index % per_block;
  return std::make_unique<Recorder>(*grid.program, physical, block, grid.is_cube(index));
}

std::array<Buffer, memory_count> buffer_in_each_memory(bool fills_it) {
  std::array<Buffer, memory_count> buffers{};
  for (std::size_t i = 0; i < memory_count; ++i) {
    buffers[i].memory = static_cast<Memory>(i);
    buffers[i].size = fills_it ? capacity_of(buffers[i].memory) : 0;
  }
  return buffers;
}

/// Returns a bit for each byte of the data block that the access covers.
std::uint32_t bytes_in_block(const event::LocalAccess& access, std::uint64_t block) {
  const auto below = [first = block * data_block_bytes](std::uint64_t address) {
    return (std::uint64_t{1} << (std::clamp(address, first, first + data_block_bytes) - first)) - 1;
  };
  return static_cast<std::uint32_t>(below(access.begin() + access.count) ^ below(access.begin()));
}

void combine_atomically(const Bytes& to, const Bytes& from, std::uint64_t count, Atomic atomic,
                        Type type) {
  const std::uint64_t size = size_of(type);
  for (std::uint64_t i = 0; i + size <= count; i += size) {
    const double old = decode(type, to.values + i);
    const double given = decode(type, from.values + i);
    const double extreme = atomic == Atomic::max ? std::max(old, given) : std::min(old, given);
    encode(type, atomic == Atomic::add ? old + given : extreme, Rounding::nearest_even,
           to.values + i);
    (to + i).mark(size, (to + i).all_written(size) && (from + i).all_written(size));
  }
}

}  // namespace

Core::Core(Grid& shared, std::uint32_t core_index, Pause pause)
    : grid(shared),
      index(core_index),
      checks(std::make_unique<Checks>()),
      recorder(make_recorder(shared, core_index)),
      clocks(shared.settings.auto_sync),
      placed(buffer_in_each_memory(false)),
      pause_(std::move(pause)),
      whole_memories_(buffer_in_each_memory(true)) {
  registers.inherited = shared.inherited.of(is_cube());
}

Core::~Core() = default;

Core& Core::current() {
  if (current_core == nullptr) throw Fault("an Ascend C call was made outside a kernel launch");
  return *current_core;
}

bool Core::is_in_launch() { return current_core != nullptr; }

void Core::make_current() { current_core = this; }

Issued Core::issue(Pipe pipe, const Instruction& at) {
  unwind_if_abandoned();
  if (served != nullptr && pipe != Pipe::scalar) return {served->pipe, served->number, at};
  const Issued issued = clocks.issue(pipe, at);
  notify(*this, event::InstructionIssued{issued});
  if (recorder) recorder->begin(issued, clocks.finished_before(pipe));
  return issued;
}

Issued Core::issue_scalar_access(const Instruction& at) {
  const Issued issued = issue(Pipe::scalar, at);
  if (recorder) recorder->add_cycles(costs::scalar_access);
  return issued;
}

// The compiler's auto-sync makes the scalar pipe wait for the other pipes' accesses to the same UB.
void Core::auto_sync_scalar_access(std::uint64_t begin, std::uint64_t count, Access kind) {
  const auto wait_for = [&](LocalHistory::Entry entry) {
    if (entry == 0) return;
    clocks.wait(Pipe::scalar, local_history[entry].finished);
    if (recorder) recorder->wait_for(local_history[entry].by);
  };
  for (auto [block, end] = data_blocks_of(begin, count); block < end; ++block) {
    wait_for(local_history.of_block(block).write);
    if (kind == Access::write) std::ranges::for_each(local_history.of_block(block).reads, wait_for);
  }
}

inline void Core::report_conflict(const event::LocalAccess& access, std::uint64_t block,
                                  const Issued& earlier, bool only_reads) const {
  if (earlier.number == 0) return;
  const bool is_same = earlier.pipe == access.by.pipe && earlier.number == access.by.number;
  notify(*this,
         event::LocalConflict{earlier, only_reads, access, block * data_block_bytes, is_same});
}

void Core::track_scalar_accesses(const event::LocalAccess& access, std::uint64_t block) {
  const bool writes = access.kind == Access::write;
  LocalHistory::ScalarAccesses& scalar = local_history.scalar_accesses_of(block);
  if (access.by.pipe == Pipe::scalar) {
    (writes ? scalar.write : scalar.read) = access.by;
    return;
  }
  report_conflict(access, block, scalar.write, false);
  if (!writes) return;
  report_conflict(access, block, scalar.read, true);
  scalar = {};
}

void Core::track_access(const event::LocalAccess& access) {
  const bool writes = access.kind >= Access::write;
  const bool is_scalar = access.by.pipe == Pipe::scalar;
  local_history.reach(access.begin() + access.count);
  for (auto [block, end] = data_blocks_of(access.begin(), access.count); block < end; ++block) {
    LocalHistory::LastAccesses& last = local_history.of_block(block);
    // The readers come first, because waiting for them also waits for the write that they read.
    for (std::size_t reader = 0; writes && reader < last.reads.size(); ++reader) {
      if (last.reads[reader] != 0)
        report_conflict(access, block, local_history[last.reads[reader]].by, true);
    }
    // Vector instructions whose masks have no lane in common need no order.
    const Issued& writer = local_history[last.write].by;
    const std::uint32_t bytes = writes ? bytes_in_block(access, block) : 0;
    const bool is_beside = writes && (last.written_bytes & bytes) == 0 &&
                           access.by.pipe == Pipe::vector && writer.pipe == Pipe::vector &&
                           !clocks.precedes(writer, Pipe::vector);
    if (!is_beside) report_conflict(access, block, writer, false);
    if (is_scalar || local_history.has_scalar_accesses()) track_scalar_accesses(access, block);
    if (is_scalar) continue;
    if (writes) {
      last = {access.entry, is_beside ? last.written_bytes | bytes : bytes};
    } else {
      last.reads[LocalHistory::reader_of(access.by.pipe)] = access.entry;
    }
  }
}

// A kernel that starts by writing a buffer is on its next tile. The line that last wrote those
// bytes made the tile before, so the rest of what it wrote is left over, unless it is a constant.
void Core::discard_leftovers(const Buffer& buffer, std::uint64_t first_written) {
  const auto writer_of = [&](std::uint64_t block) -> const LocalHistory::Logged& {
    return local_history[local_history.of_block(block).write];
  };
  if (first_written >= unified_buffer.size()) return;
  const LocalHistory::Logged& earlier = writer_of(first_written / data_block_bytes);
  if (earlier.by.number == 0 || earlier.is_fill) return;
  const auto is_leftover = [&](std::uint64_t block) {
    const Site& site = writer_of(block).by.at.site;
    return site.file == earlier.by.at.site.file && site.line == earlier.by.at.site.line;
  };
  for (auto [block, end] = data_blocks_of(buffer.offset, buffer.size); block < end; ++block) {
    const std::uint64_t first = block;
    while (block < end && is_leftover(block)) ++block;
    if (block == first) continue;
    discard(first * data_block_bytes, (block - first) * data_block_bytes,
            {Omission::Kind::reused_buffer, buffer.last_change});
  }
}

Bytes Core::access(const Local& tensor, std::uint64_t offset, std::uint64_t count, Access kind,
                   const Issued& by) {
  if (Buffer* buffer = tensor.buffer; buffer != nullptr && buffer->is_untouched) {
    buffer->is_untouched = false;
    if (kind == Access::write && buffer->memory == Memory::ub)
      discard_leftovers(*buffer, tensor.offset + offset);
  }
  const bool is_scalar = by.pipe == Pipe::scalar;
  const LocalHistory::Entry entry = is_scalar ? 0 : local_history.log(by, clocks);
  const event::LocalAccess access{tensor, offset, count, kind, by, entry};
  notify(*this, access);
  if (recorder && !is_scalar && tensor.buffer->ordinal > 0)
    recorder->use_buffer(tensor.buffer->ordinal);
  if (is_scalar && clocks.auto_sync) {
    auto_sync_scalar_access(access.begin(), count, kind);
  } else {
    track_access(access);
  }
  return local_bytes(access.begin());
}

Bytes Core::local_bytes(std::uint64_t address) const {
  if (address < unified_buffer.size()) return unified_buffer.at(address);
  if (!cube_memories_) cube_memories_.emplace(local_addresses - unified_buffer.size());
  return cube_memories_->at(address - unified_buffer.size());
}

Local Core::spare_unified_buffer(const Instruction& at) {
  // The library knows nothing of tensors that the kernel has placed itself.
  const std::uint64_t begin = tpipe.used_bytes();
  Local spare = rest_of(Memory::ub, begin, Type::uint8);
  spare.size = unified_buffer_bytes - std::min<std::uint64_t>(begin, unified_buffer_bytes);
  notify(*this, event::SpareUbTaken{spare.size, at});
  return spare;
}

void Core::library_barrier() {
  if (!enforces(Rule::own_order_around_library_calls)) clocks.barrier(Pipe::vector);
}

std::shared_ptr<Allocation> Core::locate(const Global& tensor, std::uint64_t offset,
                                         std::uint64_t count, const Instruction& at) const {
  std::shared_ptr<Allocation> allocation = find_allocation_near(tensor.address);
  notify(*this, event::GmOperand{tensor, offset, count, allocation.get(), at});
  return allocation;
}

Bytes Core::access(const Global& tensor, std::uint64_t offset, std::uint64_t count, Access kind,
                   const Issued& by) {
  const std::shared_ptr<Allocation> allocation = locate(tensor, offset, count, by.at);
  const GmRecord access{tensor.address + offset, tensor.address + offset + count, index, by, kind};
  notify(*this, event::GmAccess{access, *allocation});
  grid.gm_history.record(access, [&](const GmRecord& earlier) {
    notify(*this, event::GmConflict{earlier, access, *allocation});
  });
  grid.cube_cores_use_gm |= grid.is_cube(index);
  if (kind == Access::read) grid.footprint.add_read(access.begin, access.end);
  if (!enforces(Rule::no_plain_pointers)) allocation->find_direct_writes(access.begin, access.end);
  return allocation->at(access.begin);
}

void Core::store(const Global& tensor, std::uint64_t offset, const Bytes& from, std::uint64_t count,
                 const Issued& by, Atomic atomic, Type atomic_type) {
  const std::uintptr_t address = tensor.address + offset;
  if (atomic != Atomic::none) {
    const Bytes to = access(tensor, offset, count, Access::accumulate, by);
    notify(*this, event::AtomicStore{to, address, count, atomic_type, by.at});
    combine_atomically(to, from, count, atomic, atomic_type);
    if (grid.footprint.written.first_outside(address) < address + count)
      grid.footprint.added.add(address, address + count);
  } else {
    const bool rewrites = !enforces(Rule::one_writer) &&
                          locate(tensor, offset, count, by.at)->at(address).holds(from, count);
    access(tensor, offset, count, rewrites ? Access::rewrite : Access::write, by)
        .assign(from, count);
  }
  if (!from.all_written(count))
    poison_unwritten(device_bytes(address, count), count, grid.settings);
  grid.footprint.written.add(address, address + count);
}

// NOLINTNEXTLINE(readability-make-member-function-const): it changes memory, through a view.
void Core::discard(std::uint64_t begin, std::uint64_t count, const Omission& why) {
  notify(*this, event::LocalDiscarded{begin, count, why});
  local_bytes(begin).mark(count, false);
}

void Core::omit(const Local& tensor, std::uint64_t offset, std::uint64_t count, const Omission& why,
                const std::optional<Bytes>& intended) {
  if (tensor.buffer == nullptr || offset >= tensor.size) return;
  const std::uint64_t begin = local_address_of(tensor) + offset;
  const std::uint64_t end =
      local_address_of(tensor.memory) +
      std::min(tensor.offset + std::min(offset + count, tensor.size), capacity_of(tensor.memory));
  if (begin < end && !(intended && local_bytes(begin).holds(*intended, end - begin)))
    discard(begin, end - begin, why);
}

// NOLINTNEXTLINE(readability-make-member-function-const): it changes GM.
void Core::omit(const Global& tensor, std::uint64_t offset, std::uint64_t count,
                const Omission& why, const std::optional<Bytes>& intended) {
  const std::uintptr_t begin = tensor.address + offset;
  const std::shared_ptr<Allocation> allocation = find_allocation(begin, 1);
  if (!allocation) return;
  const std::uintptr_t end =
      std::min(begin + count, allocation->begin() + allocation->requested_bytes());
  if (begin >= end) return;
  allocation->note_omission(begin, end, why);
  if (!intended || !allocation->at(begin).holds(*intended, end - begin))
    grid.omitted.add(begin, end);
}

std::int32_t Core::lowest_free_event_id(Pipe from, Pipe to) const {
  std::int32_t id = 0;
  while (allocated_event_ids.contains({from, to, id})) ++id;
  return id;
}

void Core::send(Signal& signal, Pipe pipe, double latency, const Instruction& at) {
  issue(pipe, at);
  for (const auto& [core, clock] : other_cores_clocks) merge(signal.clocks[core], clock);
  merge(signal.clocks[index], clocks.signal(pipe));
  ++signal.senders;
  if (recorder) recorder->send(signal.timed_as, latency);
}

void Core::receive(const Signal& signal, const Instruction& at) {
  if (recorder) recorder->receive(signal.timed_as, at);
  for (const auto& [core, clock] : signal.clocks)
    core == index ? clocks.wait(Pipe::scalar, clock) : merge(other_cores_clocks[core], clock);
}

// Another core may take the signal that this one was woken for.
void Core::wait(const Wait& wait) {
  while (!wait.is_over()) pause_(wait);
}

}  // namespace wavetile::sim
