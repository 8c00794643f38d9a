#pragma once

#include <algorithm>
#include <cmath>

#include "joiner.h"
#include "rnnt_reference.h"

namespace wavetile::test {

/// The tanh joiner through stored logits, which it leaves in the batch.
class JoinerReference {
 public:
  JoinerReference(const Joiner& joiner, const std::array<double, 3>& upstream) : joiner_(joiner) {
    for (const Tensor& tensor : joiner.tensors) {
      values_.push_back(tensor.values());
      gradients.emplace_back(tensor.size());
    }
    const Index cells = frames_ * positions_;
    for (Index b = 0; b < 3; ++b) {
      for (Index cell = 0; cell < cells; ++cell) write_logits(b * cells + cell);
      const RnntReference loss(joiner.batch, b);
      costs.push_back(loss.cost());
      for (Index cell = 0; cell < cells; ++cell) {
        add_gradients(b * cells + cell, loss.gradient(cell / positions_, cell % positions_),
                      upstream.at(b));
      }
    }
  }

  std::vector<double> costs;
  std::vector<std::vector<double>> gradients;

 private:
  Index in_encoder(Index cell) const { return cell / positions_ * features_; }
  Index in_predictor(Index cell) const {
    return (cell / positions_ / frames_ * positions_ + cell % positions_) * features_;
  }

  std::vector<double> hidden(Index cell) const {
    std::vector<double> row(features_);
    for (Index d = 0; d < features_; ++d) {
      row[d] = std::tanh(values_[0][in_encoder(cell) + d] + values_[1][in_predictor(cell) + d]);
    }
    return row;
  }

  void write_logits(Index cell) const {
    const std::vector<double> row = hidden(cell);
    for (Index v = 0; v < classes_; ++v) {
      double logit = values_[3][v];
      for (Index d = 0; d < features_; ++d) logit += row[d] * values_[2][v * features_ + d];
      joiner_.batch.logits.set(cell * classes_ + v, logit);
    }
  }

  void add_gradients(Index cell, const std::vector<double>& by_logit, double scale) {
    const std::vector<double> row = hidden(cell);
    for (Index v = 0; v < classes_; ++v) {
      const double scaled = scale * by_logit[v];
      gradients[3][v] += scaled;
      for (Index d = 0; d < features_; ++d) {
        const double by_sum = scaled * values_[2][v * features_ + d] * (1 - row[d] * row[d]);
        gradients[0][in_encoder(cell) + d] += by_sum;
        gradients[1][in_predictor(cell) + d] += by_sum;
        gradients[2][v * features_ + d] += scaled * row[d];
      }
    }
  }

  const Joiner& joiner_;
  Index frames_ = joiner_.tensors[0].view().size(1);
  Index positions_ = joiner_.tensors[1].view().size(1);
  Index classes_ = joiner_.tensors[2].view().size(0);
  Index features_ = joiner_.tensors[2].view().size(1);
  std::vector<std::vector<double>> values_;
};

/// `factor_error` is relative, and is for a back end that rounds the products' factors.
inline void expect_reference_results(const Joiner& joiner, const std::array<double, 3>& upstream,
                                     double factor_error = 0) {
  const JoinerReference reference(joiner, upstream);
  for (Index b = 0; b < 3; ++b) {
    const double cost = reference.costs[b];
    EXPECT_NEAR(joiner.batch.costs[b], cost, std::max(1e-5, (1e-6 + factor_error) * cost));
  }
  for (Index input = 0; input < 4; ++input) {
    const Tensor& actual = joiner.grads[input];
    const std::vector<double>& exact = reference.gradients[input];
    double largest = 0;
    for (const double value : exact) largest = std::max(largest, std::abs(value));
    for (Index i = 0; i < actual.size(); ++i) {
      ASSERT_NEAR(actual[i], exact[i],
                  (1e-4 + factor_error) * largest + ulp(exact[i], actual.view().dtype()) / 2);
    }
  }
}

}  // namespace wavetile::test
