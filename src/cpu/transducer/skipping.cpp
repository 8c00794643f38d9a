#include "cpu/transducer/skipping.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <utility>

#include "transducer/skipping.h"

namespace wavetile::cpu {
namespace {

using transducer::highest_skip_below;
using transducer::lowest_skip_exponent;

double default_skip_below(const CellGradients& gradients, double budget) {
  constexpr int fraction_bits = 52;
  // A histogram of the occupancies by exponent. The first bucket holds all that is below the lowest
  // threshold, and the last ends at 1.
  constexpr std::size_t buckets = 1 - lowest_skip_exponent;
  constexpr std::size_t exponent_of_first = 1023 - buckets;
  std::array<double, buckets> by_exponent{};
  for (Index cell = 0; cell < gradients.count; ++cell) {
    const double occupancy = gradients.occupancy(cell);
    if (!(occupancy > 0 && occupancy < highest_skip_below)) continue;
    const std::size_t exponent = std::bit_cast<std::uint64_t>(occupancy) >> fraction_bits;
    by_exponent[std::max(exponent, exponent_of_first) - exponent_of_first] += occupancy;
  }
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

double CellGradients::budget(float clamp) const {
  double sum = 0;
  for (Index cell = 0; cell < count; ++cell) {
    if (occupancy(cell) >= highest_skip_below) {
      sum += transducer::skip_budget(cells[cell].gradient, cells, cell, clamp);
    }
  }
  return sum;
}

void CellGradients::skip(std::optional<double> skip_below, double budget) const {
  const double threshold = skip_below ? *skip_below : default_skip_below(*this, budget);
  for (Index cell = 0; threshold > 0 && cell < count; ++cell) {
    if (occupancy(cell) < threshold) cells.fill(cell, 0);
  }
}

}  // namespace wavetile::cpu
