#include "core/strided.h"
#include "cuda/backend.h"
#include "cuda/joiner/backward.cuh"
#include "cuda/transducer/score.cuh"
#include "cuda/transducer/sweep.cuh"

namespace wavetile::cuda {
namespace {

/// The nodes take its first cells, whatever its shape. This zeroes those that the batch lacks.
LatticeCell* cells_of(const TensorView& lattice, const Batch& batch, cudaStream_t stream) {
  auto* const cells = static_cast<LatticeCell*>(lattice.data());
  const Index spare = lattice.element_count() / rnnt_lattice_width - batch.cells;
  fill_with_zeros(cells + batch.cells, spare * Index{sizeof(LatticeCell)}, stream);
  return cells;
}

JointGradients on_gpu(JointGradients gradients, Call& call) {
  for (auto* each :
       {&gradients.encoder_out, &gradients.predictor_out, &gradients.weight, &gradients.bias}) {
    if (*each) *each = call.output(**each);
  }
  return gradients;
}

}  // namespace

void joint_rnnt_loss(const transducer::Joiner& inputs, const transducer::Problem& problem,
                     const transducer::Passes& passes, const JointGradients& gradients,
                     const Context& context) {
  Call call("joint_rnnt_loss", passes.device(), context);
  if (is_capturing(call.stream())) {
    throw ArgumentError(
        "joint_rnnt_loss: its launches depend on the batch, so a CUDA graph cannot hold it");
  }
  Workspace& workspace = call.workspace();
  const RnntOptions& options = problem.options;
  const Batch batch = describe_batch(problem, Numbering::nodes_first, workspace);
  const Joiner joiner(inputs, batch, call, context);
  const bool wants_gradient = transducer::wants_any(gradients);
  const auto backward = [&](const LatticeCell* lattice, std::optional<ConstTensorView> grad_costs) {
    if (!wants_gradient) return;
    differentiate(joiner, {batch, problem, lattice, grad_costs}, options.clamp,
                  on_gpu(gradients, call), workspace);
  };
  if (!passes.costs) {
    backward(static_cast<const LatticeCell*>(call.input(*passes.saved_lattice).data()),
             call.input(*passes.grad_costs));
    return call.finish();
  }

  const TensorView costs = call.output(*passes.costs);
  const Sweep sweep(
      batch, problem,
      wants_gradient || passes.lattice_to_save ? Sweep::Finds::posteriors : Sweep::Finds::costs,
      workspace);
  LatticeCell* const lattice =
      passes.lattice_to_save ? cells_of(call.output(*passes.lattice_to_save), batch, call.stream())
                             : workspace.allocate<LatticeCell>(wants_gradient ? batch.cells : 0);
  joiner.for_each_tile(batch.cells, [&](const Tile& tile) {
    const ConstTensorView products =
        first_along(first_along(joiner.compute(tile), 0, tile.rows), 1, batch.classes);
    score(batch, options, {products, tile.first, joiner.bias()}, sweep.lattices().arcs, lattice,
          call.stream());
  });
  sweep.run();
  if (lattice != nullptr) {
    skip_nodes(batch, sweep.settle(lattice), passes.skip_below, options.clamp, lattice,
               call.stream());
  }
  backward(lattice, std::nullopt);
  // Last, so that running out of memory leaves it as it was.
  sweep.write_costs(costs);
  call.finish();
}

}  // namespace wavetile::cuda
