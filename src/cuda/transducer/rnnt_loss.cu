#include "cuda/backend.h"
#include "cuda/call.h"
#include "cuda/transducer/score.cuh"
#include "cuda/transducer/spread.cuh"
#include "cuda/transducer/sweep.cuh"

namespace wavetile::cuda {

void rnnt_loss(const ConstTensorView& logits, const transducer::Problem& problem,
               const transducer::Passes& passes, const std::optional<TensorView>& grad,
               const Context& context) {
  Call call("rnnt_loss", passes.device(), context);
  Workspace& workspace = call.workspace();
  const ConstTensorView rows = call.input(logits);
  const Batch batch = describe_batch(problem, Numbering::as_stored, workspace);
  const auto gradient = grad ? std::optional(call.output(*grad)) : std::nullopt;
  if (!passes.costs) {
    const auto* lattice = static_cast<const LatticeCell*>(call.input(*passes.saved_lattice).data());
    spread({batch, problem, lattice, call.input(*passes.grad_costs)}, problem.options, rows,
           *gradient, call.stream());
    return call.finish();
  }
  auto* const lattice = passes.lattice_to_save
                            ? static_cast<LatticeCell*>(call.output(*passes.lattice_to_save).data())
                            : workspace.allocate<LatticeCell>(grad ? batch.cells : 0);
  const TensorView costs = call.output(*passes.costs);
  const Sweep sweep(batch, problem,
                    lattice != nullptr ? Sweep::Finds::posteriors : Sweep::Finds::costs, workspace);
  score(batch, problem.options, {rows}, sweep.lattices().arcs, lattice, call.stream());
  sweep.run();
  if (lattice != nullptr) sweep.settle(lattice);
  sweep.write_costs(costs);
  if (gradient) {
    spread({batch, problem, lattice, std::nullopt}, problem.options, rows, *gradient,
           call.stream());
  }
  call.finish();
}

}  // namespace wavetile::cuda
