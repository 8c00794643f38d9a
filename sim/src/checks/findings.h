// How a check says that it has failed.
#pragma once

#include <string>

#include "machine/core.h"
#include "machine/text.h"

namespace wavetile::sim {

constexpr std::string_view name_of(Check check) {
  return check_names[static_cast<std::size_t>(check)];
}

inline bool allows(const Settings& settings, Check check) {
  return settings.allowed[static_cast<std::size_t>(check)];
}

inline Finding finding_at(std::string_view check, const Site& site, const std::string& message) {
  return {std::string(check), site.file, site.line, message};
}

/// Returns a message that starts with the core, the instruction and the source line.
template <class... Parts>
std::string message_at(const Core& core, const Instruction& at, const Parts&... parts) {
  return text(core.grid.name_of(core.index), ", ", at, ": ", parts...);
}

/// Prints a warning, once for each check and line of source.
void warn(const Finding& finding);
/// Lets a check that fails in a loop skip the work of wording its finding again.
bool has_warned(std::string_view check, const Site& site);

/// Throws a Fault, or only warns if `settings` allow the check.
void report(const Settings& settings, Check check, const Site& site, const std::string& message);

/// The same for a check of the host's calls, which otherwise only return an error.
void report_on_host(Check check, const Site& site, const std::string& message);

/// Returns the check of a message that starts with a heading: "out-of-range" for "out of range: ".
std::string check_in_heading(std::string_view reason);

// These stay out of line, so that a check costs little more than its condition.

/// Reports a failed check that the launch can go on after, if the settings allow it.
template <class... Parts>
[[gnu::cold, gnu::noinline]] void report(const Core& core, Check check, const Instruction& at,
                                         Parts... parts) {
  const Settings& settings = core.grid.settings;
  if (core.grid.is_probe || (allows(settings, check) && has_warned(name_of(check), at.site)))
    return;
  report(settings, check, at.site, message_at(core, at, parts...));
}

/// Warns of something that may go wrong on the device, though it does not here.
template <class... Parts>
[[gnu::cold, gnu::noinline]] void advise(const Core& core, std::string_view topic,
                                         const Instruction& at, Parts... parts) {
  if (!core.grid.is_probe && !has_warned(topic, at.site))
    warn(finding_at(topic, at.site, message_at(core, at, parts...)));
}

/// Reports a failed check that always ends the launch. `require` is the same for a fixed message.
template <class Kind = Fault, class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fault(const Core& core, const Instruction& at,
                                                  Parts... parts) {
  const std::string reason = text(parts...);
  throw Kind(
      std::vector{finding_at(check_in_heading(reason), at.site, message_at(core, at, reason))});
}

/// Ends the launch at real Ascend C that the simulator lacks.
template <class... Parts>
[[noreturn]] void unsupported(const Core& core, const Instruction& at, Parts... parts) {
  fault<Unsupported>(core, at, "unsupported: ", parts...);
}

}  // namespace wavetile::sim
