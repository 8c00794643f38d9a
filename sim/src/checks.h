#pragma once

#include <string>

#include "wavetile/sim/simulator.h"

namespace wavetile::sim {

/// Throws `message` as a Fault, or prints it as a warning if `settings` allow the check.
void report(const Settings& settings, Check check, const Site& site, const std::string& message);

}  // namespace wavetile::sim
