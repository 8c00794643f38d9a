// The order of a loss's stages, whether its logits are stored or computed by the joiner.
#pragma once

#include "cpu/transducer/rnnt_lattice_pass.h"

namespace wavetile::cpu {

struct LossCall {
  const transducer::Problem& problem;
  const Batch& batch;
  const transducer::Passes& passes;
  bool wants_gradient;
  int threads;
  const Context& context;
};

/// Each stage allocates before it writes.
struct LossStages {
  /// Returns each utterance's cost, and if the cells are saved writes their gradients.
  FunctionRef<std::vector<double>(const SavedCells& cells)> forward;
  /// `scales` is the upstream gradient of each utterance's cost.
  FunctionRef<void(const ConstSavedCells& cells, std::span<const float> scales)> gradient;
};

void run_passes(const LossCall& call, const LossStages& stages);

/// The forward stage over every cell. `find_log_probs` is the log-probability stage.
std::vector<double> forward_over_every_cell(
    const LossCall& call, const SavedCells& cells,
    FunctionRef<void(const LogProbs& log_probs)> find_log_probs);

}  // namespace wavetile::cpu
