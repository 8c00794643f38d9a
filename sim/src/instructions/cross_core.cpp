// The barriers and signals that order one core's work after another's. A signal carries its
// senders' vector clocks, on a channel that is a cross-core flag, an IBSet's id or a word of GM.
#include "checks/all_checks.h"
#include "instructions/kernel_type.h"
#include "timing/costs.h"

namespace wavetile::sim {
namespace {

// The channels after the kernel's own flags.
constexpr std::uint32_t sync_all_flag = cross_core_flag_ids;
constexpr std::uint32_t joint_sync_all_flag = sync_all_flag + 1;
constexpr std::uintptr_t first_ib_channel = joint_sync_all_flag + 1;

Signals& ib_signals(Grid& grid, std::uint32_t id, std::uint32_t sender) {
  return grid.signals[{first_ib_channel + id, sender}];
}

/// Has at most one signal, from the last write of the word. Reading the word does not remove it.
Signals& word_signals(Grid& grid, const Global& word) { return grid.signals[{word.address, 0}]; }

/// A callback's instructions are all part of one message, so they have no order to pass on.
void refuse_in_callback(const Core& core, const Instruction& at) {
  if (core.served != nullptr) unsupported(core, at, "a signal between cores in Matmul's callback");
}

std::shared_ptr<const Signal> send_alone(Core& core, const Instruction& at) {
  refuse_in_callback(core, at);
  const auto signal = std::make_shared<Signal>();
  core.send(*signal, Pipe::scalar, costs::sync_all, at);
  return signal;
}

void take_signal(Core& core, Signals& signals, Core::Wait wait) {
  refuse_in_callback(core, wait.at);
  wait.is_over = [&] { return !signals.empty(); };
  core.wait(wait);
  core.receive(*signals.front(), wait.at);
  signals.pop_front();
}

bool spans_blocks(const Grid& grid, const Cores& cores) {
  return grid.block_of(cores.first) != grid.block_of(cores.end() - 1);
}

/// Once all the senders have set the flag, each receiver's counter goes up. Returns true then.
bool add_to_signal(Core& core, std::uint32_t id, const Cores& senders, const Cores& receivers,
                   Pipe pipe, const Instruction& at) {
  refuse_in_callback(core, at);
  Grid& grid = core.grid;
  FlagGroup& group = grid.flag_groups[{id, senders, receivers}];
  // The device's cores run side by side, so a receiver may well keep up where it lags here.
  for (std::uint32_t receiver = receivers.first; receiver < receivers.end(); ++receiver) {
    const Signals& counter = grid.signals[{id, receiver}];
    notify(core, event::CrossCoreSignal{counter.size(), at});
    core.wait({at, [&] { return counter.size() < cross_core_flag_counts; },
               Core::Wait::Reason::full_counter});
  }
  const std::uint64_t turn = group.sets_by_core[core.index]++ - group.completed;
  if (turn == group.incomplete.size()) group.incomplete.emplace_back();
  const bool is_far = spans_blocks(grid, senders) || id >= sync_all_flag;
  core.send(group.incomplete[turn], pipe, is_far ? costs::sync_all : costs::signal_in_block, at);
  if (group.incomplete.front().senders < senders.count) return false;

  const auto signal = std::make_shared<const Signal>(std::move(group.incomplete.front()));
  group.incomplete.pop_front();
  ++group.completed;
  for (std::uint32_t receiver = receivers.first; receiver < receivers.end(); ++receiver)
    grid.signals[{id, receiver}].push_back(signal);
  return true;
}

Cores all_of_own_kind(const Core& core) {
  return core.is_cube() ? core.grid.cube_cores() : core.grid.vector_cores();
}

/// Whether a barrier for those cores orders every access to GM so far before every one to come.
bool orders_everything(const Grid& grid, const Cores& barrier) {
  const Cores cubes = grid.cube_cores();
  if (barrier == grid.all_cores()) return true;
  return !grid.cube_cores_use_gm && std::distance(grid.ended_cores.lower_bound(cubes.first),
                                                  grid.ended_cores.end()) == cubes.count;
}

}  // namespace

void request::SyncAll::execute() const {
  Core& core = check_request(*this);
  Grid& grid = core.grid;
  if (grid.is_probe) return;
  notify(core, event::CoreWaits{at});
  const Cores cores = includes_cube_cores ? grid.all_cores() : all_of_own_kind(core);
  const std::uint32_t id = includes_cube_cores ? joint_sync_all_flag : sync_all_flag;
  core.clocks.barrier_on_all();
  // Forgetting those accesses keeps later ones quick to check.
  if (add_to_signal(core, id, cores, cores, Pipe::scalar, at) && orders_everything(grid, cores))
    grid.gm_history.clear();
  take_signal(core, grid.signals[{id, core.index}], {at, {}, Core::Wait::Reason::barrier, cores});
}

void request::SoftSyncAll::execute() const {
  const Core& core = check_request(*this);
  constexpr std::uint32_t first_id = 1U << 20U;  // Far above the ids that a kernel gives IBSet.
  for (std::uint32_t to = 0; to < cores; ++to) IBSet{core.index, first_id + to, at}.execute();
  for (std::uint32_t from = 0; from < cores; ++from)
    IBWait{from, first_id + core.index, at}.execute();
}

void request::CrossCoreSetFlag::execute() const {
  if (Core::is_unwinding()) return;
  if (mode == 2) require_mixed_kernel(at);
  if (pipe >= Pipe::mte1 && !Core::current().grid.type) runs_on_cube_core(at);
  if (Core::current().grid.is_probe && pipe >= Pipe::mte1) throw CubeWorkFound{};
  Core& core = check_request(*this);
  const Cores vectors = core.grid.vector_cores_of(core.block());
  const Cores cube = core.grid.cube_cores_of(core.block());
  const Cores senders = mode == 0 ? all_of_own_kind(core) : core.is_cube() ? cube : vectors;
  const Cores receivers = mode != 2 ? senders : core.is_cube() ? vectors : cube;
  if (spans_blocks(core.grid, senders)) notify(core, event::CoreWaits{at});
  add_to_signal(core, id, senders, receivers, core.has(*pipe) ? *pipe : Pipe::scalar, at);
}

void request::CrossCoreWaitFlag::execute() const {
  if (Core::is_unwinding()) return;
  Core& core = check_request(*this);
  take_signal(core, core.grid.signals[{id, core.index}], {at, {}});
}

void request::IBSet::execute() const {
  if (!runs_on_vector_core(at)) return;
  Core& core = check_request(*this);
  core.clocks.barrier_on_all();
  ib_signals(core.grid, id, sender).push_back(send_alone(core, at));
}

void request::IBWait::execute() const {
  if (!runs_on_vector_core(at)) return;
  Core& core = check_request(*this);
  notify(core, event::CoreWaits{at});
  core.clocks.barrier_on_all();
  take_signal(core, ib_signals(core.grid, id, sender), {at, {}});
}

void request::WriteGmByPassDCache::execute() const {
  Core& core = check_request(*this);
  const std::uint64_t size = size_of(element.type);
  if (core.grid.is_probe) return;
  core.issue_scalar_access(at);
  core.locate(element, 0, size, at)->at(element.address).assign(value, size);
  core.grid.footprint.written.add(element.address, element.address + size);
  word_signals(core.grid, element) = {send_alone(core, at)};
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
  if (registers.polls == polls_before_pausing) {
    notify(core, event::CoreWaits{at});
    core.wait({at, [&] { return registers.last_polled != poll(); }});
  }
  registers.last_polled = poll();
  for (const auto& signal : word_signals(core.grid, element)) {
    if (std::exchange(registers.last_polled_signal, signal) != signal) core.receive(*signal, at);
  }
  core.grid.footprint.add_read(element.address, element.address + size);
  std::memcpy(value, memory.values, size);
}

}  // namespace wavetile::sim
