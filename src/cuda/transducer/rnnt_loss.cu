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
    spread(
        {batch, problem, call.input(*passes.saved_lattice).data(), call.input(*passes.grad_costs)},
        problem.options, rows, *gradient, call.stream());
    return call.finish();
  }
  void* const lattice = passes.lattice_to_save
                            ? call.output(*passes.lattice_to_save).data()
                            : allocate_cells(batch, grad ? batch.cells : 0, workspace);
  const Cells cells(lattice, batch.durations);
  const TensorView costs = call.output(*passes.costs);
  const Sweep sweep(batch, problem, cells.are_kept() ? Finds::posteriors : Finds::costs, workspace);
  score(batch, problem.options, {rows}, sweep.scores(), cells, call.stream());
  sweep.run();
  if (cells.are_kept()) sweep.settle(cells);
  sweep.write_costs(costs);
  if (gradient) {
    spread({batch, problem, lattice, std::nullopt}, problem.options, rows, *gradient,
           call.stream());
  }
  call.finish();
}

}  // namespace wavetile::cuda
