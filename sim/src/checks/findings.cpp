#include "checks/findings.h"

#include <iostream>
#include <mutex>
#include <set>

namespace wavetile::sim {

void report(const Settings& settings, Check check, const Site& site, const std::string& message,
            bool may_be_harmless) {
  if (!settings.allowed[static_cast<std::size_t>(check)] &&
      (settings.is_pedantic || !may_be_harmless))
    throw Fault(message);
  static std::mutex mutex;
  static std::set<std::tuple<Check, std::string, int>> warned;
  const std::lock_guard lock(mutex);
  if (warned.emplace(check, site.file, site.line).second)
    std::cerr << "wavetile: warning: " << message << '\n';
}

}  // namespace wavetile::sim
