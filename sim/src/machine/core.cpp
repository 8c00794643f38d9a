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
  // Blocks beyond the chip's number of cores take turns on them.
  const Soc& soc = grid.settings.soc;
  const bool is_cube = grid.type == KernelType::cube_only;
  const std::uint32_t physical = index % (is_cube ? soc.cube_cores : soc.vector_cores);
  return std::make_unique<Recorder>(*grid.program, physical, is_cube ? physical : physical / 2);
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
      pause_(std::move(pause)) {}

Core::~Core() = default;

Core& Core::current() {
  if (current_core == nullptr) throw Fault("an Ascend C call was made outside a kernel launch");
  return *current_core;
}

void Core::make_current() { current_core = this; }

Issued Core::issue(Pipe pipe, const Instruction& at) {
  unwind_if_abandoned();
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
  const auto wait_for = [&](UbHistory::Entry entry) {
    if (entry == 0) return;
    clocks.wait(Pipe::scalar, ub_history[entry].finished);
    if (recorder) recorder->wait_for(ub_history[entry].by);
  };
  for (auto [block, end] = data_blocks_of(begin, count); block < end; ++block) {
    wait_for(ub_history.of_block(block).write);
    if (kind == Access::write) std::ranges::for_each(ub_history.of_block(block).reads, wait_for);
  }
}

Bytes Core::access(const Local& tensor, std::uint64_t offset, std::uint64_t count, Access kind,
                   const Issued& by) {
  const UbHistory::Entry entry = by.pipe == Pipe::scalar ? 0 : ub_history.log(by, clocks);
  const event::UbAccess access{tensor, offset, count, kind, by, entry};
  notify(*this, access);
  const std::uint64_t begin = access.begin();
  if (by.pipe == Pipe::scalar) {
    auto_sync_scalar_access(begin, count, kind);
    return unified_buffer.at(begin);
  }
  if (recorder && tensor.buffer->ordinal > 0) recorder->use_buffer(tensor.buffer->ordinal);

  for (auto [block, end] = data_blocks_of(begin, count); block < end; ++block) {
    const std::uint64_t address = block * data_block_bytes;
    const auto report_conflict = [&](UbHistory::Entry earlier) {
      if (earlier == 0) return;
      notify(*this, event::UbConflict{ub_history[earlier].by, access, address, earlier == entry});
    };
    UbHistory::LastAccesses& last = ub_history.of_block(block);
    if (kind == Access::write) {
      // The readers come first, because waiting for them also waits for the write that they read.
      for (const UbHistory::Entry read : last.reads) report_conflict(read);
      report_conflict(last.write);
      last = {entry};
    } else {
      report_conflict(last.write);
      last.reads[index_of(by.pipe)] = entry;
    }
  }
  return unified_buffer.at(begin);
}

std::shared_ptr<Allocation> Core::locate(const Global& tensor, std::uint64_t offset,
                                         std::uint64_t count, const Instruction& at) const {
  std::shared_ptr<Allocation> allocation = find_allocation(tensor.address, 1);
  notify(*this, event::GmOperand{tensor, offset, count, allocation.get(), at});
  return allocation;
}

Bytes Core::access(const Global& tensor, std::uint64_t offset, std::uint64_t count, Access kind,
                   const Issued& by) {
  const std::shared_ptr<Allocation> allocation = locate(tensor, offset, count, by.at);
  const GmRecord access{tensor.address + offset, tensor.address + offset + count, index, by, kind};
  notify(*this, event::GmAccess{access});
  grid.gm_history.record(access, [&](const GmRecord& earlier) {
    notify(*this, event::GmConflict{earlier, access, *allocation});
  });
  if (!enforces(Rule::no_plain_pointers)) allocation->find_direct_writes(access.begin, access.end);
  return allocation->at(access.begin);
}

void Core::store(const Global& tensor, std::uint64_t offset, const Bytes& from, std::uint64_t count,
                 const Issued& by, Atomic atomic, Type atomic_type) {
  const std::uintptr_t address = tensor.address + offset;
  if (atomic != Atomic::none) {
    const Bytes to = access(tensor, offset, count, Access::accumulate, by);
    notify(*this, event::AtomicStore{to, address, count, atomic_type, by.at});
    return combine_atomically(to, from, count, atomic, atomic_type);
  }
  Access kind = Access::write;
  if (!enforces(Rule::one_writer)) {
    const Bytes existing = locate(tensor, offset, count, by.at)->at(address);
    if (existing.all_written(count) && std::memcmp(existing.values, from.values, count) == 0)
      kind = Access::rewrite;
  }
  access(tensor, offset, count, kind, by).assign(from, count);
}

// NOLINTNEXTLINE(readability-make-member-function-const): it changes UB, through a view.
void Core::discard(std::uint64_t begin, std::uint64_t count, const Instruction& at) {
  notify(*this, event::UbDiscarded{begin, count, at});
  unified_buffer.at(begin).mark(count, false);
}

std::int32_t Core::lowest_free_event_id(Pipe from, Pipe to) const {
  std::int32_t id = 0;
  while (allocated_event_ids.contains({from, to, id})) ++id;
  return id;
}

CoreClocks Core::signal_for_other_cores(Pipe pipe) const {
  CoreClocks all = other_cores_clocks;
  all[index] = clocks.signal(pipe);
  return all;
}

void Core::receive(const CoreClocks& signal) {
  for (const auto& [core, clock] : signal)
    core == index ? clocks.wait(Pipe::scalar, clock) : merge(other_cores_clocks[core], clock);
}

void Core::pause(const Wait& wait) {
  if (recorder) recorder->close();
  pause_(wait);
}

void Core::wait_until(const Instruction& at, const std::function<bool()>& is_ready) {
  notify(*this, event::CoreWaits{at});
  // Another core may take the signal that this one was woken for.
  do {
    pause({at, is_ready});
  } while (!is_ready());
}

void Core::wait_for_all_cores(const Instruction& at) {
  notify(*this, event::CoreWaits{at});
  clocks.barrier_on_all();
  pause({at, nullptr});
}

}  // namespace wavetile::sim
