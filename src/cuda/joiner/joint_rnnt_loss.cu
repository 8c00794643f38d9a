#include "core/host_access.h"
#include "cuda/backend.h"
#include "cuda/joiner/backward.cuh"
#include "cuda/transducer/score.cuh"
#include "cuda/transducer/sweep.cuh"

namespace wavetile::cuda {
namespace {

/// The nodes take its first cells, whatever its shape. This zeroes those that the batch lacks.
void* cells_of(const TensorView& lattice, const Batch& batch, cudaStream_t stream) {
  const Index used = batch.cells * lattice.size(-1);
  fill_with_zeros(static_cast<float*>(lattice.data()) + used,
                  (lattice.element_count() - used) * Index{sizeof(float)}, stream);
  return lattice.data();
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
  const auto backward = [&](const void* lattice, std::optional<ConstTensorView> grad_costs) {
    if (!wants_gradient) return;
    differentiate(joiner, {batch, problem, lattice, grad_costs}, options.clamp,
                  on_gpu(gradients, call), workspace);
  };
  if (!passes.costs) {
    backward(call.input(*passes.saved_lattice).data(), call.input(*passes.grad_costs));
    return call.finish();
  }

  const TensorView costs = call.output(*passes.costs);
  const Sweep sweep(batch, problem,
                    wants_gradient || passes.lattice_to_save ? Finds::posteriors : Finds::costs,
                    workspace);
  void* const lattice = passes.lattice_to_save
                            ? cells_of(call.output(*passes.lattice_to_save), batch, call.stream())
                            : allocate_cells(batch, wants_gradient ? batch.cells : 0, workspace);
  const Cells cells(lattice, batch.durations);
  joiner.for_each_tile(batch.cells, [&](const Tile& tile) {
    const ConstTensorView products = first_along(joiner.compute(tile), 0, tile.rows);
    score(batch, options, {products, tile.first, joiner.bias()}, sweep.scores(), cells,
          call.stream());
  });
  sweep.run();
  if (cells.are_kept()) {
    skip_nodes(batch, sweep.settle(cells), passes.skip_below, options.clamp, cells, call.stream());
  }
  backward(lattice, std::nullopt);
  // Last, so that running out of memory leaves it as it was.
  sweep.write_costs(costs);
  call.finish();
}

}  // namespace wavetile::cuda
