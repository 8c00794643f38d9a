#include "cpu/transducer/skipping.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <utility>

namespace wavetile::cpu {
namespace {

// The default leaves out at most this share of the logits' gradient: float32's unit roundoff.
constexpr double skipped_share = 0x1p-24;
// The gradient's size is summed over cells at least this probable, which are few and hold nearly
// all of it. Missing some can only make the default more cautious.
constexpr double measured_from = 0x1p-8;

/// At most half the 1-norm of a cell's gradient. Its entries sum to zero, and only the arcs' can be
/// negative.
double half_norm(const RowGradient& gradient, float clamp) {
  const float negative = std::max(0.0F, -gradient.at_blank) + std::max(0.0F, -gradient.at_label);
  return static_cast<double>(clamp > 0 ? std::min(negative, clamp) : negative);
}

}  // namespace

// Half the norm of a cell's gradient is at most its occupancy.
double default_skip_below(const Swept& swept, float clamp) {
  if (!std::isfinite(swept.log_likelihood)) return 0;
  constexpr int fraction_bits = 52;
  // The first bucket holds all that is below 2^-126, and the last ends at 1.
  constexpr std::size_t buckets = 127;
  constexpr std::size_t exponent_of_first = 1023 - buckets;
  std::array<double, buckets> by_exponent{};
  double allowance = 0;
  for (Index t = 0; t < swept.utterance.frames; ++t) {
    for (Index u = 0; u <= swept.utterance.labels; ++u) {
      const Arcs posteriors = swept.posteriors(t, u);
      const double held = posteriors.blank + posteriors.label;
      if (held >= measured_from) {
        allowance += skipped_share * half_norm(swept.gradient(t, u, posteriors), clamp);
      } else if (held > 0) {
        const std::size_t exponent = std::bit_cast<std::uint64_t>(held) >> fraction_bits;
        by_exponent[std::max(exponent, exponent_of_first) - exponent_of_first] += held;
      }
    }
  }
  double threshold = 0;
  double next = 0x1p-126;
  for (const double held : by_exponent) {
    allowance -= held;
    if (allowance < 0 || next > measured_from) break;
    threshold = std::exchange(next, 2 * next);
  }
  return threshold;
}

}  // namespace wavetile::cpu
