#include "core/host_access.h"
#include "cuda/backend.h"
#include "cuda/joiner/backward.cuh"
#include "cuda/transducer/log_probs.cuh"
#include "cuda/transducer/rnnt_lattice_pass.cuh"

namespace wavetile::cuda {
namespace {

/// The real cells are packed at the start of a saved lattice, whatever its shape. This zeroes the
/// rest.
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
  const Batch batch = describe_batch(problem, Numbering::packed, workspace);
  const Joiner joiner(inputs, batch, call, context);
  const bool wants_gradient = transducer::wants_any(gradients);
  const auto backward = [&](const void* lattice, std::optional<ConstTensorView> grad_costs) {
    if (!wants_gradient) return;
    joiner_backward(joiner, {batch, problem, lattice, grad_costs}, options.clamp,
                    on_gpu(gradients, call), workspace);
  };
  if (!passes.costs) {
    backward(call.input(*passes.saved_lattice).data(), call.input(*passes.grad_costs));
    return call.finish();
  }

  const TensorView costs = call.output(*passes.costs);
  const RnntLatticePass pass(
      batch, problem, wants_gradient || passes.lattice_to_save ? Needs::posteriors : Needs::costs,
      workspace);
  void* const lattice = passes.lattice_to_save
                            ? cells_of(call.output(*passes.lattice_to_save), batch, call.stream())
                            : allocate_cells(batch, wants_gradient ? batch.cells : 0, workspace);
  const SavedCells cells(lattice, batch.durations);
  joiner.for_each_tile(batch.cells, [&](const Tile& tile) {
    const ConstTensorView products = first_along(joiner.compute(tile), 0, tile.rows);
    compute_log_probs(batch, options, {products, tile.first, joiner.bias()}, pass.log_probs(),
                      cells, call.stream());
  });
  pass.run();
  if (cells.are_saved()) {
    skip_cells(batch, pass.save_arc_gradients(cells), passes.skip_below, options.clamp, cells,
               call.stream());
  }
  backward(lattice, std::nullopt);
  // Last, so that running out of memory leaves it as it was.
  pass.write_costs(costs);
  call.finish();
}

}  // namespace wavetile::cuda
