#include "checks/findings.h"

#include <iostream>
#include <mutex>
#include <set>

namespace wavetile::sim {

void warn(Check check, const Site& site, const std::string& message) {
  static std::mutex mutex;
  static std::set<std::tuple<Check, std::string, int>> warned;
  const std::lock_guard lock(mutex);
  if (warned.emplace(check, site.file, site.line).second)
    std::cerr << "wavetile: warning: " << message << '\n';
}

void report(const Settings& settings, Check check, const Site& site, const std::string& message) {
  if (!settings.allowed[static_cast<std::size_t>(check)]) throw Fault(message);
  warn(check, site, message);
}

void require(bool condition, const char* reason, const Instruction& at) {
  if (!condition) fault(Core::current(), at, reason);
}

}  // namespace wavetile::sim
