#include "cpu/transducer/passes.h"

#include "transducer/reduction.h"

namespace wavetile::cpu {

void run_passes(const LossCall& call, const LossStages& stages) {
  const auto& [costs, lattice_to_save, saved_lattice, grad_costs, skip_below] = call.passes;
  const transducer::Geometry& geometry = call.problem.geometry;
  const Index own_cells = costs && call.wants_gradient ? geometry.cells : 0;
  const Scratch<float> own(
      saturating_product(own_cells, transducer::lattice_width(geometry.durations)), 1,
      call.context);
  const SavedCells cells(lattice_to_save ? lattice_to_save->data() : own.slot(),
                         geometry.durations);
  const std::vector<double> utterance_costs = costs ? stages.forward(cells) : std::vector<double>();
  if (call.wants_gradient) {
    stages.gradient({saved_lattice ? saved_lattice->data() : own.slot(), geometry.durations},
                    transducer::gradient_scales(call.problem, grad_costs));
  }
  // Last, so that running out of memory leaves every output as it was.
  if (costs) transducer::write_costs(call.problem, utterance_costs, *costs);
}

std::vector<double> forward_over_every_cell(const LossCall& call, const SavedCells& cells,
                                            FunctionRef<void(const LogProbs&)> find_log_probs) {
  RnntLatticePass pass(call.batch, call.problem.options, call.threads, call.context);
  find_log_probs(pass.log_probs());
  return cells.are_saved() ? pass.forward_backward(cells, call.passes.skip_below) : pass.forward();
}

}  // namespace wavetile::cpu
