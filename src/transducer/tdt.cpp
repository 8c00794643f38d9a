#include "transducer/tdt.h"

#include <numeric>

namespace wavetile::transducer {

TdtSteps::TdtSteps(std::span<const std::int64_t> durations) {
  const auto frames_of = [&](std::int32_t index) { return durations.begin()[index]; };
  std::vector<std::int32_t> longest_first(durations.size());
  std::iota(longest_first.begin(), longest_first.end(), 0);
  std::ranges::sort(longest_first, std::greater(), frames_of);
  for (const Index labels : {0, 1}) {
    for (const std::int32_t index : longest_first) {
      if (frames_of(index) + labels == 0) continue;
      steps.push_back({frames_of(index), labels});
      duration_indices.push_back(index);
    }
  }
}

}  // namespace wavetile::transducer
