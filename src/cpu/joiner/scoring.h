// The joiner's log-probability stage. It computes a block of cells' logits, and reduces them to
// their arcs' log-probabilities while they are in cache.
#pragma once

#include "cpu/joiner/joiner.h"
#include "cpu/transducer/bounded_pass.h"

namespace wavetile::cpu {

/// The results are numbered as the batch's real cells are.
void score_every_cell(Joiner& joiner, const LogProbs& log_probs, const SavedCells& saved);

void score_chosen_cells(Joiner& joiner, std::span<const ChosenCells> chosen);

}  // namespace wavetile::cpu
