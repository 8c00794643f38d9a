// The order of a loss's stages, whether its logits are stored or made on the way.
#pragma once

#include "cpu/transducer/rnnt_sweep.h"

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
  FunctionRef<void(const Scores& scores, const Cells& cells)> score;
  /// `scales` is the upstream gradient of each utterance's cost.
  FunctionRef<void(const ConstCells& cells, std::span<const float> scales)> spread;
};

void run_passes(const LossCall& call, const LossStages& stages);

}  // namespace wavetile::cpu
