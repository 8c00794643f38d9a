#include <charconv>
#include <cstdlib>

#include "text.h"
#include "wavetile/sim/simulator.h"

namespace wavetile::sim {
namespace {

std::string_view variable_or(const char* name, const char* otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : otherwise;
}

int parse_ulps(std::string_view digits) {
  int ulps = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), ulps);
  if (error != std::errc() || end != digits.end()) {
    throw std::invalid_argument(
        text("WAVETILE_SIM_INEXACT_ULPS is '", digits, "'; it must be a whole number"));
  }
  return ulps;
}

}  // namespace

const Soc& find_soc(std::string_view name) {
  static constexpr Soc chips[] = {{"Ascend910B1", 24, 48},    {"Ascend910B2", 24, 48},
                                  {"Ascend910B3", 20, 40},    {"Ascend910B4", 20, 40},
                                  {"Ascend910_9391", 24, 48}, {"Ascend910_9392", 24, 48},
                                  {"Ascend910_9381", 24, 48}, {"Ascend910_9382", 24, 48},
                                  {"Ascend910_9372", 20, 40}, {"Ascend910_9362", 20, 40}};
  std::string known;
  for (const Soc& chip : chips) {
    if (chip.name == name) return chip;
    known += text(' ', chip.name);
  }
  throw std::invalid_argument(text("the simulated SoC is '", name, "'; it must be one of", known));
}

Settings& settings() {
  thread_local Settings current{find_soc(variable_or("WAVETILE_SIM_SOC", "Ascend910B1")),
                                parse_ulps(variable_or("WAVETILE_SIM_INEXACT_ULPS", "0"))};
  return current;
}

}  // namespace wavetile::sim
