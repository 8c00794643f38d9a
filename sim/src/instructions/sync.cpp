// The flags and barriers that order one core's pipes.
#include "checks/all_checks.h"

namespace wavetile::sim {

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
  Core& core = check_request(*this);
  core.flags.emplace(FlagName{from, to, id}, Flag{core.clocks.signal(from), at});
}

void request::WaitFlag::execute() const {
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
