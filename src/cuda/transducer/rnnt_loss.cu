#include "cuda/backend.h"
#include "cuda/call.h"
#include "cuda/transducer/gradient.cuh"
#include "cuda/transducer/log_probs.cuh"
#include "cuda/transducer/rnnt_lattice_pass.cuh"

namespace wavetile::cuda {

void rnnt_loss(const ConstTensorView& logits, const transducer::Problem& problem,
               const transducer::Passes& passes, const std::optional<TensorView>& grad,
               const Context& context) {
  Call call("rnnt_loss", passes.device(), context);
  Workspace& workspace = call.workspace();
  const ConstTensorView rows = call.input(logits);
  const Batch batch = describe_batch(problem, Numbering::as_stored, call);
  const auto gradient = grad ? std::optional(call.output(*grad)) : std::nullopt;
  if (!passes.costs) {
    write_gradient(
        {batch, problem, call.input(*passes.saved_lattice).data(), call.input(*passes.grad_costs)},
        problem.options, rows, *gradient, call.stream());
    return call.finish();
  }
  void* const lattice = passes.lattice_to_save
                            ? call.output(*passes.lattice_to_save).data()
                            : allocate_cells(batch, grad ? batch.cells : 0, workspace);
  const SavedCells cells(lattice, batch.durations);
  const TensorView costs = call.output(*passes.costs);
  const RnntLatticePass pass(batch, problem, cells.are_saved() ? Needs::posteriors : Needs::costs,
                             workspace);
  compute_log_probs(batch, problem.options, {rows}, pass.log_probs(), cells, call.stream());
  pass.run();
  if (cells.are_saved()) pass.save_arc_gradients(cells);
  pass.write_costs(costs);
  if (gradient) {
    write_gradient({batch, problem, lattice, std::nullopt}, problem.options, rows, *gradient,
                   call.stream());
  }
  call.finish();
}

}  // namespace wavetile::cuda
