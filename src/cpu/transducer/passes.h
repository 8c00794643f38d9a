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
  FunctionRef<void(const LogProbs& log_probs, const SavedCells& cells)> log_probs;
  /// `scales` is the upstream gradient of each utterance's cost.
  FunctionRef<void(const ConstSavedCells& cells, std::span<const float> scales)> gradient;
};

void run_passes(const LossCall& call, const LossStages& stages);

}  // namespace wavetile::cpu
