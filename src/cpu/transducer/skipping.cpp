#include "cpu/transducer/skipping.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <utility>

#include "transducer/skipping.h"

namespace wavetile::cpu {

double default_skip_below(const Swept& swept, float clamp) {
  using transducer::highest_skip_below;
  using transducer::lowest_skip_exponent;
  if (!std::isfinite(swept.log_likelihood)) return 0;
  constexpr int fraction_bits = 52;
  // The first bucket holds all that is below the lowest threshold, and the last ends at 1.
  constexpr std::size_t buckets = 1 - lowest_skip_exponent;
  constexpr std::size_t exponent_of_first = 1023 - buckets;
  std::array<double, buckets> by_exponent{};
  double allowance = 0;
  for (Index t = 0; t < swept.utterance.frames; ++t) {
    for (Index u = 0; u <= swept.utterance.labels; ++u) {
      const Arcs posteriors = swept.posteriors(t, u);
      const double held = posteriors.blank + posteriors.label;
      if (held >= highest_skip_below) {
        allowance += transducer::skip_allowance(swept.gradient(t, u, posteriors), clamp);
      } else if (held > 0) {
        const std::size_t exponent = std::bit_cast<std::uint64_t>(held) >> fraction_bits;
        by_exponent[std::max(exponent, exponent_of_first) - exponent_of_first] += held;
      }
    }
  }
  double threshold = 0;
  double next = std::ldexp(1.0, lowest_skip_exponent);
  for (const double held : by_exponent) {
    allowance -= held;
    if (allowance < 0 || next > highest_skip_below) break;
    threshold = std::exchange(next, 2 * next);
  }
  return threshold;
}

}  // namespace wavetile::cpu
