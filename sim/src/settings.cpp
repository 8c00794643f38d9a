#include <cstdlib>

#include "text.h"
#include "wavetile/sim/simulator.h"

namespace wavetile::sim {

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
  thread_local Settings current = [] {
    const char* name = std::getenv("WAVETILE_SIM_SOC");
    return Settings{find_soc(name != nullptr && *name != '\0' ? name : "Ascend910B1")};
  }();
  return current;
}

}  // namespace wavetile::sim
