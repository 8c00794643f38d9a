// The checks that the transducer's operators share. Where torchaudio refuses the same mistake, the
// message contains its phrase.
#pragma once

#include "ops/checks.h"
#include "wavetile/rnnt_loss.h"

namespace wavetile {

/// An axis of the lattice, and where the caller gave it.
struct LatticeAxis {
  std::string_view tensor;
  int axis;
};

/// For an operator whose `RnntInputs::logits` only stands for a shape.
struct LatticeAxes {
  LatticeAxis frames{"logits", 1};
  LatticeAxis positions{"logits", 2};
  std::string_view classes = "logits";
};

/// Checks the options, and the index tensors against the shape of the logits. Returns the options
/// for the back end, whose blank is not negative.
RnntOptions check_transcripts(const Checker& check, const RnntInputs& inputs,
                              const RnntOptions& options, const LatticeAxes& axes,
                              const Context& context);

/// The same, and the context and the logits too.
RnntOptions check_problem(const Checker& check, const RnntInputs& inputs,
                          const RnntOptions& options, const Context& context);

/// The type and shape of the costs, or of their gradient.
void check_costs_shape(const Checker& check, const Argument& costs, const RnntInputs& inputs,
                       Reduction reduction);

void check_clear_of_indices(const Checker& check, const Argument& output, const RnntInputs& inputs);

/// `reason` says where the shape comes from.
void check_lattice(const Checker& check, const Argument& lattice, const RnntInputs& inputs,
                   std::string_view reason);

}  // namespace wavetile
