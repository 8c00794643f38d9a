#include "checks/findings.h"

#include <cctype>
#include <iostream>
#include <map>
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

struct Warnings {
  std::mutex mutex;
  /// The lines and checks, by file. A finding with no file is told apart by its words.
  std::map<std::string, std::set<std::pair<int, std::string>>, std::less<>> given;
};

Warnings& warnings() {
  static Warnings all;
  return all;
}

}  // namespace

Fault::Fault(const std::vector<Finding>& findings)
    : std::runtime_error(lines_of(findings)),
      findings_(std::make_shared<std::vector<Finding>>(findings)) {
  if (supervisor != nullptr && !findings.empty()) supervisor->on_finding(findings.front());
}

void warn(const Finding& finding) {
  const std::lock_guard lock(warnings().mutex);
  const std::string& place = finding.file.empty() ? finding.message : finding.file;
  if (!warnings().given[place].emplace(finding.line, finding.check).second) return;
  std::cerr << "wavetile: warning: " << finding.message << '\n';
  if (supervisor != nullptr) supervisor->on_warning(finding);
}

bool has_warned(std::string_view check, const Site& site) {
  const std::lock_guard lock(warnings().mutex);
  const auto file = warnings().given.find(std::string_view(site.file));
  return file != warnings().given.end() && file->second.contains({site.line, std::string(check)});
}

void report(const Settings& settings, Check check, const Site& site, const std::string& message) {
  const Finding finding = finding_at(name_of(check), site, message);
  if (!allows(settings, check)) throw Fault(std::vector{finding});
  warn(finding);
}

void report_on_host(Check check, const Site& site, const std::string& message) {
  if (supervisor != nullptr && !allows(settings(), check))
    supervisor->on_fault(Fault(std::vector{finding_at(name_of(check), site, message)}));
  report(settings(), check, site, message);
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
