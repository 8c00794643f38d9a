#pragma once

#include <string>

#include "wavetile/sim/simulator.h"

namespace wavetile::sim {

/// Throws `message` as a Fault. It is only a warning if `settings` allow the check, or if it
/// `may_be_harmless` and they are not pedantic.
void report(const Settings& settings, Check check, const Site& site, const std::string& message,
            bool may_be_harmless = false);

}  // namespace wavetile::sim
