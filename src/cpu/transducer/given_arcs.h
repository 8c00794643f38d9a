// The lattice passes on arcs whose log-probabilities the caller has found. ops/lattice_passes.h
// describes the arguments.
#pragma once

#include "cpu/transducer/log_probs.h"

namespace wavetile::cpu {

/// Gives the writer one cell's row of arcs, in place of its logits.
void add_given_arcs(LogProbsWriter& writer, const float* arcs, std::int32_t label, Index blank,
                    Index cell);

int threads_for_arcs(const Batch& batch, const Context& context);

void forward_backward(const ConstTensorView& arcs, const transducer::Problem& problem,
                      const transducer::Passes& passes, const Context& context);
void viterbi(const ConstTensorView& arcs, const transducer::Problem& problem,
             const TensorView& frames, const TensorView& posteriors, const Context& context);

}  // namespace wavetile::cpu
