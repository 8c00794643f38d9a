#pragma once

#include <cmath>

#include "utterances.h"

namespace wavetile::test {

/// Probabilities, not their logarithms: a long double has the range for the tests' utterances. The
/// blank is class 0.
class RnntReference {
 public:
  RnntReference(const Utterances& batch, Index b)
      : batch_(batch),
        b_(b),
        frames_(static_cast<Index>(batch.logit_lengths[b])),
        labels_(static_cast<Index>(batch.target_lengths[b])),
        reach_(frames_ + 1, std::vector<long double>(labels_ + 2)),
        finish_(reach_) {
    reach_[0][0] = 1;
    for (Index t = 0; t < frames_; ++t) {
      for (Index u = 0; u <= labels_; ++u) {
        const std::vector<double> row = softmax(t, u);
        reach_[t + 1][u] += reach_[t][u] * row[0];
        if (u < labels_) reach_[t][u + 1] += reach_[t][u] * row[label(u)];
      }
    }
    finish_[frames_][labels_] = 1;
    for (Index t = frames_ - 1; t >= 0; --t) {
      for (Index u = labels_; u >= 0; --u) {
        const std::vector<double> row = softmax(t, u);
        finish_[t][u] = row[0] * finish_[t + 1][u] + row[label(u)] * finish_[t][u + 1];
      }
    }
  }

  double cost() const { return static_cast<double>(-std::log(finish_[0][0])); }

  Index first_element(Index t, Index u) const {
    const TensorView& logits = batch_.logits.view();
    return ((b_ * logits.size(1) + t) * logits.size(2) + u) * logits.size(3);
  }

  std::vector<double> gradient(Index t, Index u) const {
    if (t >= frames_ || u > labels_) return std::vector<double>(batch_.logits.view().size(3));
    std::vector<double> row = softmax(t, u);
    const auto by_blank =
        static_cast<double>(reach_[t][u] * row[0] * finish_[t + 1][u] / finish_[0][0]);
    const auto by_label =
        static_cast<double>(reach_[t][u] * row[label(u)] * finish_[t][u + 1] / finish_[0][0]);
    for (double& value : row) value *= by_blank + by_label;
    row[0] -= by_blank;
    row[label(u)] -= by_label;
    return row;
  }

 private:
  Index label(Index u) const {
    return u < labels_ ? static_cast<Index>(batch_.targets[b_ * batch_.targets.view().size(1) + u])
                       : 0;
  }

  std::vector<double> softmax(Index t, Index u) const {
    std::vector<double> row(batch_.logits.view().size(3));
    double sum = 0;
    Index element = first_element(t, u);
    for (double& value : row) sum += value = std::exp(batch_.logits[element++]);
    for (double& value : row) value /= sum;
    return row;
  }

  const Utterances& batch_;
  Index b_;
  Index frames_;
  Index labels_;
  std::vector<std::vector<long double>> reach_;
  std::vector<std::vector<long double>> finish_;
};

inline void expect_reference_results(const Utterances& batch,
                                     const std::array<double, 3>& upstream) {
  const TensorView& grad = batch.grad.view();
  for (Index b = 0; b < 3; ++b) {
    const RnntReference reference(batch, b);
    EXPECT_NEAR(batch.costs[b], reference.cost(), std::max(1e-5, 1e-6 * reference.cost()));
    for (Index cell = 0; cell < grad.size(1) * grad.size(2); ++cell) {
      const Index t = cell / grad.size(2);
      const Index u = cell % grad.size(2);
      Index element = reference.first_element(t, u);
      for (const double unscaled : reference.gradient(t, u)) {
        const double exact = unscaled * upstream.at(b);
        ASSERT_NEAR(batch.grad[element++], exact, 1e-5 + ulp(exact, grad.dtype()) / 2);
      }
    }
  }
}

}  // namespace wavetile::test
