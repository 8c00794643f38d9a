#include "cpu/joiner/skipping.h"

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

class CellChooser {
 public:
  CellChooser(const Swept& swept, const Batch& batch, const RnntOptions& options)
      : swept_(swept), labels_(batch.labels(swept.b)), options_(options) {}

  Arcs gradients(Index t, Index u, const Arcs& posteriors) const {
    return arc_gradients(swept_.log_probs[swept_.utterance.node(t, u)], posteriors,
                         labels_[u] == options_.blank);
  }

  /// The largest power of two below which the cells hold no more than their share. Half the norm of
  /// a cell's gradient is at most its occupancy.
  double default_threshold() const {
    if (!std::isfinite(swept_.log_likelihood)) return 0;
    constexpr int fraction_bits = 52;
    // The first bucket holds all that is below 2^-126, and the last ends at 1.
    constexpr std::size_t buckets = 127;
    constexpr std::size_t exponent_of_first = 1023 - buckets;
    std::array<double, buckets> by_exponent{};
    double allowance = 0;
    for (Index t = 0; t < swept_.utterance.frames; ++t) {
      for (Index u = 0; u <= swept_.utterance.labels; ++u) {
        const Arcs posteriors = swept_.posteriors(t, u);
        const double held = posteriors.blank + posteriors.label;
        if (held >= measured_from) {
          allowance += skipped_share * half_norm(gradients(t, u, posteriors));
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

 private:
  /// At most half the 1-norm of a cell's gradient. Its entries sum to zero, and only the arcs' can
  /// be negative.
  double half_norm(const Arcs& at_arcs) const {
    const double negative = std::max(0.0, -at_arcs.blank) + std::max(0.0, -at_arcs.label);
    return options_.clamp > 0 ? std::min<double>(negative, options_.clamp) : negative;
  }

  const Swept& swept_;
  const std::int32_t* labels_;
  const RnntOptions& options_;
};

}  // namespace

void settle_cells(const Swept& swept, const Batch& batch, const RnntOptions& options,
                  std::optional<double> skip_below, SettledCell* lattice) {
  const Utterance& utterance = swept.utterance;
  const CellChooser chooser(swept, batch, options);
  const double threshold = skip_below ? *skip_below : chooser.default_threshold();
  const auto settled = [&](Index t, Index u, const SettledCell& softmax) -> SettledCell {
    const Arcs posteriors = swept.posteriors(t, u);
    const double occupancy = posteriors.blank + posteriors.label;
    if (occupancy < threshold) return {};
    const Arcs gradients = chooser.gradients(t, u, posteriors);
    return {softmax.shift, static_cast<float>(occupancy * static_cast<double>(softmax.weight)),
            static_cast<float>(gradients.blank), static_cast<float>(gradients.label)};
  };
  SettledCell* cell = lattice + utterance.first_cell;
  SettledCell* const end = cell + batch.geometry().stored_cells(utterance);
  for (Index t = 0; t < utterance.frames; ++t) {
    for (Index u = 0; u < utterance.stored_width; ++u, ++cell) {
      *cell = u <= utterance.labels ? settled(t, u, *cell) : SettledCell{};
    }
  }
  std::fill(cell, end, SettledCell{});
}

}  // namespace wavetile::cpu
