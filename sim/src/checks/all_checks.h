// The list of checks, and how requests and events reach them.
//
// A check is a class with a public `on(const Core&, const X&)` for each request or event X that it
// cares about. Each core has its own object of the class. The calls are chosen at compile time, so
// a check costs nothing for the events that it ignores.
#pragma once

#include <tuple>

#include "checks/alignment.h"
#include "checks/bounds.h"
#include "checks/capacity.h"
#include "checks/core_kinds.h"
#include "checks/core_races.h"
#include "checks/cube_instructions.h"
#include "checks/deadlocks.h"
#include "checks/element_types.h"
#include "checks/flags.h"
#include "checks/leftover_state.h"
#include "checks/limits.h"
#include "checks/matmul.h"
#include "checks/overlap.h"
#include "checks/parameters.h"
#include "checks/pipe_races.h"
#include "checks/queue_misuse.h"
#include "checks/stale_data.h"
#include "checks/unwritten_memory.h"

namespace wavetile::sim {

class Checks {
 public:
  template <class Event>
  void notify(const Core& core, const Event& event) {
    std::apply([&](auto&... check) { (offer(check, core, event), ...); }, all_);
  }

 private:
  template <class OneCheck, class Event>
  static void offer(OneCheck& check, const Core& core, const Event& event) {
    if constexpr (requires { check.on(core, event); }) check.on(core, event);
  }

  // They run in this order, and each may assume that those before it have passed. For example,
  // QueueMisuse finds a tensor without a buffer, and Bounds one that is outside UB or GM.
  std::tuple<checks::Limits, checks::CoreKinds, checks::Flags, checks::QueueMisuse,
             checks::CubeInstructions, checks::ElementTypes, checks::Parameters, checks::Capacity,
             checks::Bounds, checks::Alignment, checks::Matmul, checks::LeftoverState,
             checks::StaleData, checks::PipeRaces, checks::CoreRaces, checks::Overlap,
             checks::UnwrittenMemory, checks::Deadlocks>
      all_;
};

template <class Event>
void notify(const Core& core, const Event& event) {
  core.checks->notify(core, event);
}

/// Shows a request to the checks, and returns the core that is to execute it.
template <class Request>
Core& check_request(const Request& request) {
  Core& core = Core::current();
  if constexpr (requires { request.at; }) checks::Limits::count(core, request.at);
  notify(core, request);
  return core;
}

}  // namespace wavetile::sim
