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

/// Its message starts with the core, the instruction and the source line.
template <class... Parts>
Finding finding_at(std::string_view check, const Core& core, const Instruction& at,
                   const Parts&... parts) {
  return finding_at(check, at.site, text("core ", core.index, ", ", at, ": ", parts...));
}

/// Prints a warning, once for each check and line of source.
void warn(const Finding& finding);

/// Throws the finding as a Fault, or only warns if `settings` allow its check.
void report(const Settings& settings, const Finding& finding);

/// The same for a check of the host's calls, which otherwise only return an error.
void report_on_host(const Finding& finding);

/// Returns the check of a message that starts with a heading: "out-of-range" for "out of range: ".
std::string check_in_heading(std::string_view reason);

// These two stay out of line, so that a check costs little more than its condition.

/// Reports a failed check that the launch can go on after, if the settings allow it.
template <class... Parts>
[[gnu::cold, gnu::noinline]] void report(const Core& core, Check check, const Instruction& at,
                                         Parts... parts) {
  if (core.grid.probed == nullptr)
    report(core.grid.settings, finding_at(name_of(check), core, at, parts...));
}

/// Reports a failed check that always ends the launch. `require` is the same for a fixed message.
template <class Kind = Fault, class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fault(const Core& core, const Instruction& at,
                                                  Parts... parts) {
  const std::string reason = text(parts...);
  throw Kind(std::vector{finding_at(check_in_heading(reason), core, at, reason)});
}

}  // namespace wavetile::sim
