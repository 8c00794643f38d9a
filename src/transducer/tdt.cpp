#include "transducer/tdt.h"

#include <numeric>

namespace wavetile::transducer {

TdtSteps::TdtSteps(std::span<const std::int64_t> durations) {
  const auto frames_of = [&](std::int32_t place) { return durations.begin()[place]; };
  std::vector<std::int32_t> longest_first(durations.size());
  std::iota(longest_first.begin(), longest_first.end(), 0);
  std::ranges::sort(longest_first, std::greater(), frames_of);
  for (const Index labels : {0, 1}) {
    for (const std::int32_t place : longest_first) {
      if (frames_of(place) + labels == 0) continue;
      steps.push_back({frames_of(place), labels});
      places.push_back(place);
    }
  }
}

}  // namespace wavetile::transducer
