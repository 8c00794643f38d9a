// The joiner's rounds, on logits that the caller computes. ops/lattice_passes.h describes the
// arguments.
#pragma once

#include "core/function_ref.h"
#include "transducer/bounds.h"
#include "wavetile/joint_rnnt_align.h"

namespace wavetile::cpu {

/// Its tensors are contiguous, and on the host.
struct RemoteJoiner {
  ConstTensorView arcs;          ///< As in ArcInputs, once `score` has filled it.
  ConstTensorView hidden_norms;  ///< float32, [cells]
  TensorView cells;              ///< int64, [cells]: numbers among the batch's real cells.
  /// For each utterance and each of its positions in turn, fills `arcs` with a row of T_b logits
  /// for the label, the blank and each duration, and `hidden_norms` with a row of T_b norms.
  FunctionRef<transducer::LogitError()> bound;
  /// Fills the first `count` rows of `arcs`, as in ArcInputs, for the first `count` of `cells`.
  FunctionRef<void(Index count)> score;
};

Index bounded_forward_backward(const RemoteJoiner& joiner, const transducer::Problem& problem,
                               const transducer::Passes& passes, const Context& context);
void bounded_viterbi(const RemoteJoiner& joiner, const transducer::Problem& problem,
                     const Alignment& results, const Context& context);

}  // namespace wavetile::cpu
