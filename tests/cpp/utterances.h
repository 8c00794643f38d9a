#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "reference.h"
#include "tensor.h"

namespace wavetile::test {

/// A padded batch of three, of which the second and third are shorter.
struct Utterances {
  Utterances(Index frames, Index labels, Index classes, DType dtype = DType::float32,
             Layout layout = Layout::row_major)
      : logits(Tensor::random(dtype, {3, frames, labels + 1, classes}, -3, 3, layout)),
        targets(Tensor::random(DType::int64, {3, labels}, 0, static_cast<double>(classes), layout)),
        logit_lengths(DType::int32, {3}),
        target_lengths(DType::int32, {3}),
        costs(DType::float32, {3}, layout),
        grad(Tensor::random(dtype, logits.view().shape(), 7, 8, layout)) {
    for (Index b = 0; b < 3; ++b) {
      logit_lengths.set(b, static_cast<double>(ceil_div(frames, b + 1)));
      target_lengths.set(b, b == 1 ? 0 : static_cast<double>(labels));
    }
  }

  RnntInputs inputs() const {
    return {logits.view(), targets.view(), logit_lengths.view(), target_lengths.view()};
  }

  std::vector<reference::Transcript> transcripts() const {
    return reference::read_transcripts(targets.values(), logit_lengths.values(),
                                       target_lengths.values());
  }
  std::vector<reference::Lattice> reference_lattices(const RnntOptions& options = {
                                                         .blank = 0}) const {
    return reference::lattices_of(logits.values(), logits.view().shape(), transcripts(), options);
  }

  Tensor logits;
  Tensor targets;
  Tensor logit_lengths;
  Tensor target_lengths;
  Tensor costs;
  Tensor grad;
};

inline void expect_reference_results(const Utterances& batch, const std::array<double, 3>& upstream,
                                     const RnntOptions& options = {.blank = 0}) {
  const TensorView& grad = batch.grad.view();
  const std::vector<reference::Lattice> lattices = batch.reference_lattices(options);
  Index element = 0;
  for (Index b = 0; b < 3; ++b) {
    const double cost = lattices[b].cost();
    EXPECT_NEAR(batch.costs[b], cost, std::max(1e-5, 1e-6 * cost));
    for (Index cell = 0; cell < grad.size(1) * grad.size(2); ++cell) {
      for (const double unscaled : lattices[b].gradient(cell / grad.size(2), cell % grad.size(2))) {
        const double exact = unscaled * upstream.at(b);
        ASSERT_NEAR(batch.grad[element++], exact, 1e-5 + ulp(exact, grad.dtype()) / 2);
      }
    }
  }
}

}  // namespace wavetile::test
