#include "cpu/transducer/skipping.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <utility>

#include "transducer/skipping.h"

namespace wavetile::cpu {
namespace {

/// Calls `visit` with each real cell's stored index and occupancy.
template <class Visit>
void for_each_real_cell(const UtteranceGradients& gradients, const Visit& visit) {
  const Utterance utterance = gradients.utterance;
  for (Index t = 0; t < utterance.frames; ++t) {
    for (Index u = 0; u <= utterance.labels; ++u) {
      const auto [blank, label] = gradients.posteriors[utterance.real_index(t, u)];
      visit(utterance.cell(t, u), blank + label);
    }
  }
}

double default_skip_below(const UtteranceGradients& gradients, float clamp) {
  using transducer::highest_skip_below;
  using transducer::lowest_skip_exponent;
  constexpr int fraction_bits = 52;
  // A histogram of the occupancies by exponent. The first bucket holds all that is below the lowest
  // threshold, and the last ends at 1.
  constexpr std::size_t buckets = 1 - lowest_skip_exponent;
  constexpr std::size_t exponent_of_first = 1023 - buckets;
  std::array<double, buckets> by_exponent{};
  double budget = 0;
  for_each_real_cell(gradients, [&](Index cell, double occupancy) {
    if (occupancy >= highest_skip_below) {
      budget += transducer::skip_budget(gradients.cells, cell, clamp);
    } else if (occupancy > 0) {
      const std::size_t exponent = std::bit_cast<std::uint64_t>(occupancy) >> fraction_bits;
      by_exponent[std::max(exponent, exponent_of_first) - exponent_of_first] += occupancy;
    }
  });
  double threshold = 0;
  double next = std::ldexp(1.0, lowest_skip_exponent);
  for (const double occupancy : by_exponent) {
    budget -= occupancy;
    if (budget < 0 || next > highest_skip_below) break;
    threshold = std::exchange(next, 2 * next);
  }
  return threshold;
}

}  // namespace

void skip_cells(const UtteranceGradients& gradients, std::optional<double> skip_below,
                float clamp) {
  const double threshold = skip_below ? *skip_below : default_skip_below(gradients, clamp);
  if (threshold == 0) return;
  for_each_real_cell(gradients, [&](Index cell, double occupancy) {
    if (occupancy < threshold) gradients.cells.fill(cell, 0);
  });
}

}  // namespace wavetile::cpu
