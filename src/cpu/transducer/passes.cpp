#include "cpu/transducer/passes.h"

#include "transducer/reduction.h"

namespace wavetile::cpu {

void run_passes(const LossCall& call, const LossStages& stages) {
  const auto& [costs, lattice_to_save, saved_lattice, grad_costs, skip_below] = call.passes;
  const Scratch<LatticeCell> own(costs && call.wants_gradient ? call.problem.geometry.cells : 0, 1,
                                 call.context);
  auto* const lattice =
      lattice_to_save ? static_cast<LatticeCell*>(lattice_to_save->data()) : own.slot();
  std::vector<double> utterance_costs;
  if (costs) {
    RnntSweep sweep(call.batch, call.problem.options, call.threads, call.context);
    stages.score(sweep.log_probs(), lattice);
    utterance_costs =
        lattice != nullptr ? sweep.sum_with_gradients(lattice, skip_below) : sweep.sum();
  }
  if (call.wants_gradient) {
    stages.spread(saved_lattice ? static_cast<const LatticeCell*>(saved_lattice->data()) : lattice,
                  transducer::gradient_scales(call.problem, grad_costs));
  }
  // Last, so that running out of memory leaves every output as it was.
  if (costs) transducer::write_costs(call.problem, utterance_costs, *costs);
}

}  // namespace wavetile::cpu
