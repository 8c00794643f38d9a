#pragma once

#include "cpu/transducer/rows.h"

namespace wavetile::cpu {

/// Finds each utterance's best path by Viterbi, and its labels' posteriors by forward-backward.
/// `find_log_probs` turns the rows into their arcs' log-probabilities.
void align(const StoredRows& rows,
           void (*find_log_probs)(const StoredRows&, const LogProbs&, const SavedCells&),
           const TensorView& frames, const TensorView& posteriors);

}  // namespace wavetile::cpu
