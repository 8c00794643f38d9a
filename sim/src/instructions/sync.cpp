// The flags and barriers that order one core's pipes.
#include "checks/all_checks.h"
#include "instructions/kernel_type.h"

namespace wavetile::sim {
namespace {

/// A core skips the events of pipes that it lacks.
template <class Request>
bool has_pipes_of(const Request& event) {
  const Core& core = Core::current();
  // This may be the first sign that the kernel is for cube cores.
  if (!core.grid.type && !core.grid.has_asked_core_type &&
      std::max(event.from, event.to) >= Pipe::mte1)
    runs_on_cube_core(event.at);
  const bool has_both = core.has(event.from) && core.has(event.to);
  if (!has_both) checks::Limits::count(core, event.at);
  return has_both;
}

}  // namespace

std::int32_t request::FetchEventID::execute() const {
  Core& core = check_request(*this);
  const std::int32_t id = core.lowest_free_event_id(from, to);
  if (allocates) core.allocated_event_ids.emplace(from, to, id);
  return id;
}

void request::ReleaseEventID::execute() const {
  check_request(*this).allocated_event_ids.erase({from, to, id});
}

void request::SetFlag::execute() const {
  if (Core::is_unwinding() || !has_pipes_of(*this)) return;
  Core& core = check_request(*this);
  core.flags.emplace(FlagName{from, to, id}, Flag{core.clocks.signal(from), at});
}

void request::WaitFlag::execute() const {
  if (Core::is_unwinding() || !has_pipes_of(*this)) return;
  Core& core = check_request(*this);
  core.clocks.wait(to, core.flags.extract({from, to, id}).mapped().signal);
}

void order_pipes(Pipe first, Pipe second) {
  PipeClocks& clocks = Core::current().clocks;
  clocks.wait(second, clocks.signal(first));
}

void request::PipeBarrier::execute() const { check_request(*this).clocks.barrier(pipe); }

void request::PipeBarrierAll::execute() const { check_request(*this).clocks.barrier_on_all(); }

}  // namespace wavetile::sim
