#include <algorithm>
#include <charconv>
#include <cstdlib>

#include "machine/text.h"
#include "wavetile/sim/simulator.h"

namespace wavetile::sim {
namespace {

std::string_view variable_or(const char* name, const char* otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : otherwise;
}

template <class Number = int>
Number number_in(const char* name, Number number = 0) {
  const std::string_view digits = variable_or(name, "");
  if (digits.empty()) return number;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
  if (error != std::errc() || end != digits.end())
    throw std::invalid_argument(text(name, " is '", digits, "'; it must be a whole number"));
  return number;
}

decltype(Settings::allowed) checks_in(const char* name) {
  decltype(Settings::allowed) checks;
  std::istringstream words{std::string(variable_or(name, ""))};
  for (std::string word; std::getline(words, word, ',');) {
    const auto* found = std::ranges::find(check_names, word);
    if (found == check_names.end())
      throw std::invalid_argument(text(name, " has '", word, "', which is not a check's name"));
    checks.set(static_cast<std::size_t>(found - check_names.begin()));
  }
  return checks;
}

}  // namespace

const Soc& find_soc(std::string_view name) {
  static constexpr Soc chips[] = {
      {"Ascend910B1", 24, 48, 1850, 192},    {"Ascend910B2", 24, 48, 1800, 192},
      {"Ascend910B3", 20, 40, 1800, 192},    {"Ascend910B4", 20, 40, 1500, 96},
      {"Ascend910B4-1", 20, 40, 1650, 192},  {"Ascend910_9391", 24, 48, 1850, 192},
      {"Ascend910_9392", 24, 48, 1850, 192}, {"Ascend910_9381", 24, 48, 1800, 192},
      {"Ascend910_9382", 24, 48, 1800, 192}, {"Ascend910_9372", 20, 40, 1800, 192},
      {"Ascend910_9362", 20, 40, 1500, 168}};
  std::string known;
  for (const Soc& chip : chips) {
    if (chip.name == name) return chip;
    known += text(' ', chip.name);
  }
  throw std::invalid_argument(text("the simulated SoC is '", name, "'; it must be one of", known));
}

Settings& settings() {
  thread_local Settings current{.soc = find_soc(variable_or("WAVETILE_SIM_SOC", "Ascend910B1")),
                                .inexact_ulps = number_in("WAVETILE_SIM_INEXACT_ULPS"),
                                .allows_unwritten = number_in("WAVETILE_SIM_ALLOW_UNWRITTEN") != 0,
                                .allowed = checks_in("WAVETILE_SIM_ALLOW"),
                                .is_pedantic = number_in("WAVETILE_SIM_PEDANTIC", 1) != 0,
                                .auto_sync = number_in("WAVETILE_SIM_AUTO_SYNC", 1) != 0,
                                .limit = number_in("WAVETILE_SIM_LIMIT", default_limit)};
  return current;
}

}  // namespace wavetile::sim
