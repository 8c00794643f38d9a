// What orders one core's work after another's, short of a barrier for all.
#include "machine/core.h"

namespace wavetile::sim {
namespace {

constexpr std::uint32_t flag_ids = 16;
// A flag counts in four bits.
constexpr std::size_t most_pending = 15;

// A flag, an event and a word of GM are each a channel of their own.
constexpr std::uintptr_t first_event = flag_ids;

void check_flag(const Core& core, std::uint32_t id, const Instruction& at) {
  if (id >= flag_ids)
    core.fault(at, "out of range: the flag is ", id, "; it must be below ", flag_ids);
  require(core.grid.type != KernelType::vector_only,
          "deadlock: a vector kernel with cross-core flags must be KERNEL_TYPE_MIX_AIV_1_0", at);
}

/// A pointer's word, for the accesses that bypass the data cache.
Global word_at(const void* address, Type type) {
  return {.address = reinterpret_cast<std::uintptr_t>(address), .type = type};
}

}  // namespace

Knowledge Core::signal(Pipe pipe) const {
  Knowledge all = others_finished;
  all[index] = ordering.signal(pipe);
  return all;
}

void Core::learn(const Knowledge& signal) {
  for (const auto& [core, clock] : signal) {
    core == index ? ordering.wait(Pipe::scalar, clock) : merge(others_finished[core], clock);
  }
}

void set_cross_core_flag(int mode, Pipe pipe, std::uint32_t id, const Instruction& at) {
  Core& core = Core::current();
  check_flag(core, id, at);
  require(mode == 0 || mode == 1,
          "deadlock: the simulated cube cores only serve Matmul, so a flag's mode must be 0 or 1",
          at);
  const std::uint32_t group = mode == 0 ? core.grid.cores() : core.grid.cores_per_block();
  const std::uint32_t first = core.index / group * group;
  for (std::uint32_t to = first; to < first + group; ++to) {
    std::deque<Knowledge>& pending = core.grid.channels[{id, core.index, to}];
    require(pending.size() < most_pending, "out of range: the flag's counter overflows", at);
    pending.push_back(core.signal(pipe));
  }
  core.grid.flag_groups[id] = group;
}

void wait_cross_core_flag(std::uint32_t id, const Instruction& at) {
  Core& core = Core::current();
  check_flag(core, id, at);
  Grid& grid = core.grid;
  const auto for_each_sender = [&](const auto& visit) {
    const std::uint32_t group = grid.flag_groups[id];
    for (std::uint32_t i = 0; i < group; ++i)
      visit(grid.channels[{id, core.index / group * group + i, core.index}]);
  };
  wait_until(at, [&] {
    bool all_set = grid.flag_groups[id] > 0;
    for_each_sender([&](const std::deque<Knowledge>& pending) { all_set &= !pending.empty(); });
    return all_set;
  });
  for_each_sender([&](std::deque<Knowledge>& pending) {
    core.learn(pending.front());
    pending.pop_front();
  });
}

void post_event(std::uint32_t from, std::uint32_t id) {
  Core& core = Core::current();
  core.ordering.drain_all();
  core.grid.channels[{first_event + id, from, 0}].push_back(core.signal(Pipe::scalar));
}

void await_event(std::uint32_t from, std::uint32_t id, const Instruction& at) {
  Core& core = Core::current();
  core.ordering.drain_all();
  std::deque<Knowledge>& pending = core.grid.channels[{first_event + id, from, 0}];
  wait_until(at, [&] { return !pending.empty(); });
  core.learn(pending.front());
  pending.pop_front();
}

void meet(std::uint32_t cores, const Instruction& at) {
  Core& core = Core::current();
  // Far above the ids that IBSet can name.
  constexpr std::uint32_t first_meeting = 1U << 20U;
  for (std::uint32_t to = 0; to < cores; ++to) post_event(core.index, first_meeting + to);
  for (std::uint32_t from = 0; from < cores; ++from)
    await_event(from, first_meeting + core.index, at);
}

void write_past_cache(void* address, Type type, const void* value, const Instruction& at) {
  Core& core = Core::current();
  const Global word = word_at(address, type);
  core.issue_scalar_access(at);
  core.locate(word, 0, size_of(type), at)->at(word.address).assign(value, size_of(type));
  core.grid.channels[{word.address, 0, 0}] = {core.signal(Pipe::scalar)};
}

void read_past_cache(const void* address, Type type, void* value, const Instruction& at) {
  Core& core = Core::current();
  const Global word = word_at(address, type);
  core.issue_scalar_access(at);
  const Bytes memory = core.locate(word, 0, size_of(type), at)->at(word.address);
  const auto now = [&] {
    std::pair<std::uintptr_t, std::uint64_t> seen{word.address, 0};
    std::memcpy(&seen.second, memory.values, size_of(type));
    return seen;
  };
  // A core that reads one word again and again is waiting for another core to change it.
  constexpr int most_alike = 100;
  Core::Registers& registers = core.registers;
  registers.polls = registers.last_polled == now() ? registers.polls + 1 : 0;
  if (registers.polls == most_alike) wait_until(at, [&] { return registers.last_polled != now(); });
  registers.last_polled = now();
  for (const Knowledge& signal : core.grid.channels[{word.address, 0, 0}]) core.learn(signal);
  std::memcpy(value, memory.values, size_of(type));
}

}  // namespace wavetile::sim
