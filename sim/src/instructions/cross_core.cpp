// The barriers and signals that order one core's work after another's. A signal carries its
// sender's vector clocks, on a channel that is a cross-core flag, an IBSet's id or a word of GM.
#include "checks/all_checks.h"

namespace wavetile::sim {
namespace {

using Signals = std::deque<CoreClocks>;

Signals& flag_signals(Grid& grid, std::uint32_t id, std::uint32_t sender, std::uint32_t receiver) {
  return grid.pending_signals[{id, sender, receiver}];
}

Signals& ib_signals(Grid& grid, std::uint32_t id, std::uint32_t sender) {
  return grid.pending_signals[{std::uintptr_t{cross_core_flag_ids} + id, sender, 0}];
}

/// Has at most one signal, from the last write of the word. Reading the word does not remove it.
Signals& word_signals(Grid& grid, const Global& word) {
  return grid.pending_signals[{word.address, 0, 0}];
}

void take_signal(Core& core, Signals& signals) {
  core.receive(signals.front());
  signals.pop_front();
}

}  // namespace

void request::SyncAll::execute() const {
  Core& core = check_request(*this);
  if (!core.grid.is_cube_probe()) core.wait_for_all_cores(at);
}

void request::SoftSyncAll::execute() const {
  const Core& core = check_request(*this);
  constexpr std::uint32_t first_id = 1U << 20U;  // Far above the ids that a kernel gives IBSet.
  for (std::uint32_t to = 0; to < cores; ++to) IBSet{core.index, first_id + to}.execute();
  for (std::uint32_t from = 0; from < cores; ++from)
    IBWait{from, first_id + core.index, at}.execute();
}

void request::CrossCoreSetFlag::execute() const {
  const Core& core = check_request(*this);
  if (core.grid.probed != nullptr) return;
  const std::uint32_t group = mode == 0 ? core.grid.cores() : core.grid.cores_per_block();
  const std::uint32_t first = core.index / group * group;
  for (std::uint32_t to = first; to < first + group; ++to) {
    Signals& signals = flag_signals(core.grid, id, core.index, to);
    notify(core, event::CrossCoreSignal{signals.size(), at});
    signals.push_back(core.signal_for_other_cores(*pipe));
  }
  core.grid.flag_group_sizes[id] = group;
}

void request::CrossCoreWaitFlag::execute() const {
  Core& core = check_request(*this);
  if (core.grid.probed != nullptr) return;
  // It is 0 until some core sets the flag, which can be while this one waits.
  const std::uint32_t& group = core.grid.flag_group_sizes[id];
  const auto for_each_sender = [&](const auto& visit) {
    for (std::uint32_t i = 0; i < group; ++i)
      visit(flag_signals(core.grid, id, core.index / group * group + i, core.index));
  };
  core.wait_until(at, [&] {
    bool all_have_set = group > 0;
    for_each_sender([&](const Signals& signals) { all_have_set &= !signals.empty(); });
    return all_have_set;
  });
  for_each_sender([&](Signals& signals) { take_signal(core, signals); });
}

void request::IBSet::execute() const {
  Core& core = check_request(*this);
  core.clocks.barrier_on_all();
  ib_signals(core.grid, id, sender).push_back(core.signal_for_other_cores(Pipe::scalar));
}

void request::IBWait::execute() const {
  Core& core = check_request(*this);
  if (core.grid.is_cube_probe()) return;
  core.clocks.barrier_on_all();
  Signals& signals = ib_signals(core.grid, id, sender);
  core.wait_until(at, [&] { return !signals.empty(); });
  take_signal(core, signals);
}

void request::WriteGmByPassDCache::execute() const {
  Core& core = check_request(*this);
  const std::uint64_t size = size_of(element.type);
  notify(core, event::ScalarStore{element.address, at});
  if (core.grid.probed != nullptr) return;
  core.issue_scalar_access(at);
  core.locate(element, 0, size, at)->at(element.address).assign(value, size);
  core.grid.footprint.written.add(element.address, element.address + size);
  word_signals(core.grid, element) = {core.signal_for_other_cores(Pipe::scalar)};
}

void request::ReadGmByPassDCache::execute() const {
  Core& core = check_request(*this);
  const std::uint64_t size = size_of(element.type);
  core.issue_scalar_access(at);
  const Bytes memory = core.locate(element, 0, size, at)->at(element.address);
  const auto poll = [&] {
    std::pair<std::uintptr_t, std::uint64_t> seen{element.address, 0};
    std::memcpy(&seen.second, memory.values, size);
    return seen;
  };
  // A core that reads the same value this often is waiting for another core to change it.
  constexpr int polls_before_pausing = 100;
  Registers& registers = core.registers;
  registers.polls = registers.last_polled == poll() ? registers.polls + 1 : 0;
  if (registers.polls == polls_before_pausing)
    core.wait_until(at, [&] { return registers.last_polled != poll(); });
  registers.last_polled = poll();
  for (const CoreClocks& signal : word_signals(core.grid, element)) core.receive(signal);
  core.grid.footprint.add_read(element.address, element.address + size);
  std::memcpy(value, memory.values, size);
}

}  // namespace wavetile::sim
