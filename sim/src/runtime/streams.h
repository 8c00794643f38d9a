// Streams and events. The simulator does a task at once, but on the device it is only queued. So it
// stays pending here until the host has waited for it, and whatever meets it meanwhile is a fault.
#pragma once

#include <string>
#include <variant>

#include "acl/acl.h"
#include "machine/footprint.h"
#include "wavetile/sim/operands.h"

namespace wavetile::sim {

/// A call of the host's. Its line is looked up only if a message needs it.
struct HostCall {
  Site site() const;
  /// Returns its name, and its line if that is known.
  std::string description() const;

  std::string name;
  std::variant<const void*, Site> place;  ///< The address that it returns to, or its line.
};

/// Checks a launch or an asynchronous copy against the other streams' tasks, and makes it pending.
void enqueue(aclrtStream stream, const HostCall& call, Footprint footprint);
/// Checks what the host does at once against all the pending tasks.
void require_no_pending_task(const HostCall& call, const Footprint& footprint);

/// Waits for it, and makes any later task on it a fault.
void destroy_stream(aclrtStream stream);
void wait_for_stream(aclrtStream stream);
void wait_for_event(aclrtEvent event);
void wait_for_device();
void record_event(aclrtEvent event, aclrtStream stream);
void make_stream_wait(aclrtStream stream, aclrtEvent event);

}  // namespace wavetile::sim
