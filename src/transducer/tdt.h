// What makes a lattice a token-and-duration transducer's (TDT). A row has two softmaxes. Its
// tokens' log-probabilities and gradient are computed as RNN-T's are; each of their two arcs then
// splits by duration.
#pragma once

#include <vector>

#include "transducer/rnnt.h"

namespace wavetile::transducer {

/// The blanks' steps and then the labels', each from the longest duration down. So no result
/// depends on the order of the caller's durations, and a duration of 0, which has no blank, comes
/// last.
struct TdtSteps {
  explicit TdtSteps(std::span<const std::int64_t> durations);

  std::vector<Step> steps;
  /// For each step, the index of its duration in the caller's list.
  std::vector<std::int32_t> duration_indices;
};

/// All of this is constexpr, so that GPU kernels can use it too. `posterior(step)` returns the
/// posterior of a cell's arc of that step.
class Tdt {
 public:
  /// `duration_indices` is a copy of `steps.duration_indices`, in the memory of whoever calls the
  /// methods.
  Tdt(const TdtSteps& steps, const std::int32_t* duration_indices, const RnntOptions& options)
      : duration_indices_(duration_indices),
        durations_(std::ssize(options.durations)),
        blanks_(std::ssize(steps.steps) - durations_),
        sigma_(options.sigma) {}

  /// The log-weight of a step's arc, given the cell's log-probabilities. Only a blank may end a
  /// path.
  constexpr double weight(Index step, const Arcs& tokens, const double* durations,
                          bool reaches_end) const {
    const double token =
        step < blanks_ ? tokens.blank : tokens.label + (reaches_end ? impossible : 0);
    return token + durations[duration_indices_[step]] - sigma_;
  }

  template <class Posterior>
  constexpr Arcs token_posteriors(const Posterior& posterior) const {
    Arcs sums{};
    for (Index step = 0; step < blanks_; ++step) sums.blank += posterior(step);
    for (Index step = 0; step < durations_; ++step) sums.label += posterior(blanks_ + step);
    return sums;
  }

  /// Fills `entries`, in the caller's order, with the occupancy times `probability(index)`, less
  /// the duration's posterior.
  template <class Posterior, class Probability>
  constexpr void duration_gradient(const Posterior& posterior, const Probability& probability,
                                   double occupancy, float* entries) const {
    // For a confident model those two are nearly equal at its one likely duration. The entries sum
    // to zero, so that one is worked out from the others.
    constexpr double likely = 0.75;
    float* of_likely = nullptr;
    double of_others = 0;
    for (Index step = 0; step < durations_; ++step) {
      const std::int32_t index = duration_indices_[blanks_ + step];
      const double expected = probability(index);
      if (expected > likely) {
        of_likely = entries + index;
        continue;
      }
      const double entry =
          occupancy * expected - posterior(blanks_ + step) - (step < blanks_ ? posterior(step) : 0);
      entries[index] = static_cast<float>(entry);
      of_others += entry;
    }
    if (of_likely != nullptr) *of_likely = static_cast<float>(0 - of_others);
  }

 private:
  const std::int32_t* duration_indices_;
  Index durations_;
  Index blanks_;
  double sigma_;
};

}  // namespace wavetile::transducer
