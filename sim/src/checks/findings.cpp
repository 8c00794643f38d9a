#include "checks/findings.h"

#include <cctype>
#include <iostream>
#include <mutex>
#include <set>

#include "machine/supervisor.h"

namespace wavetile::sim {
namespace {

std::string lines_of(const std::vector<Finding>& findings) {
  std::string lines;
  for (const Finding& finding : findings) lines += (lines.empty() ? "" : "\n") + finding.message;
  return lines;
}

bool is_allowed(const Settings& settings, const Finding& finding) {
  const auto* name = std::ranges::find(check_names, finding.check);
  return settings.allowed.test(static_cast<std::size_t>(name - check_names.begin()));
}

}  // namespace

Fault::Fault(const std::vector<Finding>& findings)
    : std::runtime_error(lines_of(findings)),
      findings_(std::make_shared<std::vector<Finding>>(findings)) {}

void warn(const Finding& finding) {
  static std::mutex mutex;
  static std::set<std::tuple<std::string, std::string, int>> warned;
  const std::lock_guard lock(mutex);
  // A finding with no line is told apart by its words.
  const std::string& place = finding.file.empty() ? finding.message : finding.file;
  if (!warned.emplace(finding.check, place, finding.line).second) return;
  std::cerr << "wavetile: warning: " << finding.message << '\n';
  if (supervisor != nullptr) supervisor->on_warning(finding);
}

void report(const Settings& settings, const Finding& finding) {
  if (!is_allowed(settings, finding)) throw Fault(std::vector{finding});
  warn(finding);
}

void report_on_host(const Finding& finding) {
  if (supervisor != nullptr && !is_allowed(settings(), finding))
    supervisor->on_fault(Fault(std::vector{finding}));
  report(settings(), finding);
}

std::string check_in_heading(std::string_view reason) {
  std::string heading(reason.substr(0, reason.find(':')));
  // No heading has more than three words. A call that makes no sense at all has none.
  if (heading.size() == reason.size() || std::ranges::count(heading, ' ') > 2)
    return "invalid-call";
  for (char& letter : heading)
    letter = letter == ' ' ? '-' : static_cast<char>(std::tolower(letter));
  return heading;
}

void require(bool condition, const char* reason, const Instruction& at) {
  if (!condition) fault(Core::current(), at, reason);
}

}  // namespace wavetile::sim
