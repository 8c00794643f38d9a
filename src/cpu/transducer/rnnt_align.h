#pragma once

#include "cpu/transducer/rnnt_arcs.h"
#include "cpu/transducer/rows.h"

namespace wavetile::cpu {

/// One utterance's rows of an aligner's results, which are as in Alignment.
struct UtteranceAlignment {
  /// Finds the best path by Viterbi, and its labels' posteriors by forward-backward.
  void write(const Lattice& lattice, const RnntArcs& arcs) const;
  /// After that, writes each label's log-probability in the cell where it starts.
  void write_log_probs(const ListedCells& cells, const TensorView& log_probs) const;

  Index b;
  Index labels;
  const TensorView& starts;
  const TensorView& posteriors;
  const TensorView* ends = nullptr;
};

/// Aligns each utterance. `find_log_probs` turns the rows into their arcs' log-probabilities.
void align(const StoredRows& rows,
           void (*find_log_probs)(const StoredRows&, const LogProbs&, const SavedCells&),
           const TensorView& frames, const TensorView& posteriors);

}  // namespace wavetile::cpu
