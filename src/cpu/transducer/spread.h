// The spread stage: from a node's posteriors to the gradient of its row of logits.
#pragma once

#include <span>

#include "cpu/transducer/rows.h"

namespace wavetile::cpu {

/// Writes every row of `grad`, which may be the logits. `scales` is the upstream gradient of each
/// utterance's cost. It allocates before it writes.
void spread(const StoredRows& rows, const LatticeCell* lattice, std::span<const float> scales,
            const TensorView& grad);

/// A cell whose gradient at its arcs' classes is already known. That of any other class is
/// exp(logit - shift) weight.
struct SettledCell {
  float shift;
  float weight;
  /// Worked out in float64, since for a confident model each is a small difference of two terms.
  float blank_gradient;
  float label_gradient;

  bool is_zero() const { return weight == 0 && blank_gradient == 0 && label_gradient == 0; }
};
static_assert(sizeof(SettledCell) == rnnt_lattice_width * sizeof(float));

/// The gradient at the blank's class and at the label's. If those are one, the blank has it all.
Arcs arc_gradients(const Arcs& log_probs, const Arcs& posteriors, bool label_is_blank);

/// Replaces one row of logits with its gradient.
void spread_in_place(std::span<float> row, const SettledCell& cell, std::int32_t label, float scale,
                     const RnntOptions& options);

}  // namespace wavetile::cpu
