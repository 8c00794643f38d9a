#include "cpu/transducer/skipping.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <utility>

#include "transducer/skipping.h"

namespace wavetile::cpu {
namespace {

/// Calls `visit` with each node's cell and occupancy.
template <class Visit>
void for_each_node(const Settled& settled, const Visit& visit) {
  const Utterance utterance = settled.utterance;
  for (Index t = 0; t < utterance.frames; ++t) {
    for (Index u = 0; u <= utterance.labels; ++u) {
      const auto [blank, label] = settled.posteriors[utterance.node(t, u)];
      visit(utterance.cell(t, u), blank + label);
    }
  }
}

double default_skip_below(const Settled& settled, float clamp) {
  using transducer::highest_skip_below;
  using transducer::lowest_skip_exponent;
  constexpr int fraction_bits = 52;
  // The first bucket holds all that is below the lowest threshold, and the last ends at 1.
  constexpr std::size_t buckets = 1 - lowest_skip_exponent;
  constexpr std::size_t exponent_of_first = 1023 - buckets;
  std::array<double, buckets> by_exponent{};
  double allowance = 0;
  for_each_node(settled, [&](Index cell, double held) {
    if (held >= highest_skip_below) {
      allowance += transducer::skip_allowance(settled.cells, cell, clamp);
    } else if (held > 0) {
      const std::size_t exponent = std::bit_cast<std::uint64_t>(held) >> fraction_bits;
      by_exponent[std::max(exponent, exponent_of_first) - exponent_of_first] += held;
    }
  });
  double threshold = 0;
  double next = std::ldexp(1.0, lowest_skip_exponent);
  for (const double held : by_exponent) {
    allowance -= held;
    if (allowance < 0 || next > highest_skip_below) break;
    threshold = std::exchange(next, 2 * next);
  }
  return threshold;
}

}  // namespace

void skip_nodes(const Settled& settled, std::optional<double> skip_below, float clamp) {
  const double threshold = skip_below ? *skip_below : default_skip_below(settled, clamp);
  if (threshold == 0) return;
  for_each_node(settled, [&](Index cell, double occupancy) {
    if (occupancy < threshold) settled.cells.fill(cell, 0);
  });
}

}  // namespace wavetile::cpu
