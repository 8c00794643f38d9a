// The order of a loss's stages, whether its logits are stored or made on the way.
#pragma once

#include "cpu/transducer/rnnt_sweep.h"
#include "transducer/reduction.h"

namespace wavetile::cpu {

struct LossCall {
  const transducer::Problem& problem;
  const Batch& batch;
  const transducer::Passes& passes;
  bool wants_gradient;
  int threads;
  const Context& context;
};

/// `Kept` is what the backward pass needs of a cell. Each stage allocates before it writes.
template <class Kept>
struct LossStages {
  /// The lattice is null if only the costs are wanted.
  FunctionRef<void(Arcs* log_probs, Kept* lattice)> score;
  FunctionRef<void(const Swept& swept, Kept* lattice)> keep;
  /// `scales` is the upstream gradient of each utterance's cost.
  FunctionRef<void(const Kept* lattice, std::span<const float> scales)> spread;
};

template <class Kept>
void run_passes(const LossCall& call, const LossStages<Kept>& stages) {
  const auto& [costs, lattice_to_save, saved_lattice, grad_costs] = call.passes;
  const Scratch<Kept> own(costs && call.wants_gradient ? call.problem.geometry.cells : 0, 1,
                          call.context);
  Kept* const lattice = lattice_to_save ? static_cast<Kept*>(lattice_to_save->data()) : own.slot();
  std::vector<double> utterance_costs;
  if (costs) {
    RnntSweep sweep(call.batch, call.problem.options, call.threads, call.context);
    stages.score(sweep.log_probs(), lattice);
    const auto keep = [&](const Swept& swept) { stages.keep(swept, lattice); };
    utterance_costs = lattice != nullptr ? sweep.sum_with_posteriors(keep) : sweep.sum();
  }
  if (call.wants_gradient) {
    stages.spread(saved_lattice ? static_cast<const Kept*>(saved_lattice->data()) : lattice,
                  transducer::gradient_scales(call.problem, grad_costs));
  }
  // Last, so that running out of memory leaves every output as it was.
  if (costs) transducer::write_costs(call.problem, utterance_costs, *costs);
}

}  // namespace wavetile::cpu
