#include "runtime/streams.h"

#include <deque>
#include <mutex>

#include "checks/findings.h"

namespace wavetile::sim {
namespace {

/// For each stream, how many of its tasks are known to have finished.
struct StreamClock {
  void merge(const StreamClock& other) {
    for (const auto& [stream, count] : other.finished)
      finished[stream] = std::max(finished[stream], count);
  }

  std::map<aclrtStream, std::uint64_t> finished;
};

struct Task {
  std::uint64_t number;  ///< Counts from 1 on its stream.
  HostCall call;
  Footprint footprint;
};

struct Stream {
  StreamClock clock;  ///< What has finished before its next task starts.
  std::deque<Task> pending;
  bool is_destroyed = false;
};

struct Device {
  // A check of the host's own loads and stores can come while it is held.
  std::recursive_mutex mutex;
  std::map<aclrtStream, Stream> streams;
  std::map<aclrtEvent, StreamClock> events;
};

Device& device() {
  static auto* const only = new Device;  // Never freed, since destructors may still free memory.
  return *only;
}

std::string describe_byte(std::uintptr_t address) {
  const std::shared_ptr<Allocation> allocation = find_allocation(address, 1);
  if (!allocation) return "the same host memory";
  return text("byte ", address - allocation->begin(), " of ", allocation->description());
}

void require_no_conflict(const HostCall& call, const Footprint& footprint, StreamClock before,
                         const char* advice) {
  for (const auto& [handle, stream] : device().streams) {
    for (auto task = stream.pending.rbegin();
         task != stream.pending.rend() && task->number > before.finished[handle]; ++task) {
      const auto address = footprint.first_conflict_with(task->footprint);
      if (!address) continue;
      return report_on_host(
          Check::missing_synchronisation, call.site(),
          text(call.description(), ": missing synchronisation: ", task->call.description(),
               " may still be using ", describe_byte(*address), "; ", advice));
    }
  }
}

void finish(const StreamClock& clock) {
  for (const auto& [handle, count] : clock.finished) {
    std::deque<Task>& pending = device().streams[handle].pending;
    while (!pending.empty() && pending.front().number <= count) pending.pop_front();
  }
}

}  // namespace

Site HostCall::site() const {
  if (const auto* known = std::get_if<Site>(&place)) return *known;
  return site_of_call(std::get<const void*>(place), Site("", 0));
}

std::string HostCall::description() const {
  return site().line != 0 ? text(Instruction{name.c_str(), site()}) : name;
}

void enqueue(aclrtStream stream, const HostCall& call, Footprint footprint) {
  const std::lock_guard lock(device().mutex);
  Stream& own = device().streams[stream];
  if (own.is_destroyed) {
    report_on_host(Check::refused_call, call.site(),
                   text(call.description(), ": refused call: its stream has been destroyed"));
  }
  require_no_conflict(call, footprint, own.clock,
                      "it is on another stream, so order the two with an event");
  own.pending.push_back({++own.clock.finished[stream], call, std::move(footprint)});
}

void require_no_pending_task(const HostCall& call, const Footprint& footprint) {
  const std::lock_guard lock(device().mutex);
  require_no_conflict(call, footprint, {}, "call aclrtSynchronizeStream first");
}

void destroy_stream(aclrtStream stream) {
  const std::lock_guard lock(device().mutex);
  wait_for_stream(stream);
  device().streams[stream].is_destroyed = true;
}

void wait_for_stream(aclrtStream stream) {
  const std::lock_guard lock(device().mutex);
  finish(device().streams[stream].clock);
}

void wait_for_event(aclrtEvent event) {
  const std::lock_guard lock(device().mutex);
  finish(device().events[event]);
}

void wait_for_device() {
  const std::lock_guard lock(device().mutex);
  for (auto& [handle, stream] : device().streams) stream.pending.clear();
}

void record_event(aclrtEvent event, aclrtStream stream) {
  const std::lock_guard lock(device().mutex);
  device().events[event] = device().streams[stream].clock;
}

void make_stream_wait(aclrtStream stream, aclrtEvent event) {
  const std::lock_guard lock(device().mutex);
  device().streams[stream].clock.merge(device().events[event]);
}

}  // namespace wavetile::sim
