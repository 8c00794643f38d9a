// The lattice passes alone, on the host. Python's torch back end finds the arcs' log-probabilities
// on its device, and has them summed here in float64.
#pragma once

#include "cpu/transducer/remote_joiner.h"
#include "wavetile/rnnt_align.h"

namespace wavetile {

struct ArcInputs {
  /// float32, contiguous and packed: [sum of T_b (U_b + 1), 2 + the number of durations]. A row has
  /// the label's log-probability, the blank's, and then the durations' logits. The label's is
  /// ignored where there is no label, or where it is the blank.
  ConstTensorView arcs;
  ConstTensorView targets;  ///< This and the lengths are as in RnntInputs.
  ConstTensorView logit_lengths;
  ConstTensorView target_lengths;
};

/// Gives `rnnt_loss`'s costs. `classes` is V of the logits that the arcs came from. If there is a
/// `lattice`, each of its cells gets the gradient of a row of log-probabilities, as a RowGradient
/// and then the durations' entries. Cells are left out as Passes' `skip_below` says.
void forward_backward(const ArcInputs& inputs, std::int64_t classes, TensorView costs,
                      std::optional<TensorView> lattice, std::optional<double> skip_below,
                      const RnntOptions& options, const Context& context);

/// Gives `rnnt_align`'s results.
void viterbi(const ArcInputs& inputs, std::int64_t classes, TensorView frames,
             TensorView posteriors, const AlignOptions& options, const Context& context);

/// `forward_backward` for a joiner, which fills `inputs.arcs` when it is asked to. Only the scored
/// cells get a row of the lattice. It lists them in `joiner.cells`, and returns their number.
std::int64_t bounded_forward_backward(const ArcInputs& inputs, std::int64_t classes,
                                      const cpu::RemoteJoiner& joiner, TensorView costs,
                                      std::optional<TensorView> lattice,
                                      std::optional<double> skip_below, const RnntOptions& options,
                                      const Context& context);

/// Gives `joint_rnnt_align`'s results, in the same way.
void bounded_viterbi(const ArcInputs& inputs, std::int64_t classes, const cpu::RemoteJoiner& joiner,
                     const Alignment& results, const AlignOptions& options, const Context& context);

}  // namespace wavetile
