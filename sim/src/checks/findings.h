// How a check says that it has failed.
#pragma once

#include <string>

#include "machine/core.h"
#include "machine/text.h"

namespace wavetile::sim {

/// Prints a warning, once for each check and line of source.
void warn(Check check, const Site& site, const std::string& message);

/// Throws `message` as a Fault, or only warns if `settings` allow the check.
void report(const Settings& settings, Check check, const Site& site, const std::string& message);

template <class... Parts>
std::string message_at(const Core& core, const Instruction& at, const Parts&... parts) {
  return text("core ", core.index, ", ", at, ": ", parts...);
}

// These two stay out of line, so that a check costs little more than its condition.

/// Reports a failed check that the launch can go on after, if the settings allow it.
template <class... Parts>
[[gnu::cold, gnu::noinline]] void report(const Core& core, Check check, const Instruction& at,
                                         Parts... parts) {
  report(core.grid.settings, check, at.site, message_at(core, at, parts...));
}

/// Reports a failed check that always ends the launch. `require` is the same for a fixed message.
template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fault(const Core& core, const Instruction& at,
                                                  Parts... parts) {
  throw Fault(message_at(core, at, parts...));
}

}  // namespace wavetile::sim
