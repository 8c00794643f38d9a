#include "cuda/backend.h"
#include "cuda/joiner/backward.cuh"
#include "cuda/joiner/bounded_pass.cuh"
#include "cuda/transducer/rnnt_align.cuh"

namespace wavetile::cuda {
namespace {

constexpr std::string_view varying_launches = "its launches depend on the batch";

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
  call.refuse_capture(varying_launches);
  Workspace& workspace = call.workspace();
  const RnntOptions& options = problem.options;
  const Batch batch = describe_batch(problem, Numbering::packed, call);
  const Joiner joiner(inputs, batch, call, context);
  const bool wants_gradient = transducer::wants_any(gradients);
  const auto backward = [&](const void* lattice, std::optional<ConstTensorView> grad_costs) {
    joiner_backward(joiner, {batch, problem, lattice, grad_costs}, options.clamp,
                    on_gpu(gradients, call), workspace);
  };
  if (!passes.costs) {
    if (wants_gradient)
      backward(call.input(*passes.saved_lattice).data(), call.input(*passes.grad_costs));
    return call.finish();
  }

  const TensorView costs = call.output(*passes.costs);
  const bool saves = wants_gradient || passes.lattice_to_save;
  // The real cells are packed at the start of a saved lattice, whatever its shape.
  void* const lattice =
      passes.lattice_to_save ? call.output(*passes.lattice_to_save).data() : nullptr;
  const BoundedPass pass(joiner, batch, problem, saves ? Needs::posteriors : Needs::costs,
                         passes.skip_below, lattice, workspace);
  pass.run();
  if (saves) {
    skip_cells(batch, pass.scored().save_arc_gradients(pass.cells()), passes.skip_below,
               options.clamp, pass.cells(), pass.searches(), call.stream());
  }
  if (wants_gradient) backward(pass.cells().start_of(0), std::nullopt);
  // Last, so that running out of memory leaves it as it was.
  pass.scored().write_costs(costs);
  call.finish();
}

void joint_rnnt_align(const transducer::Joiner& inputs, const transducer::Problem& problem,
                      const Alignment& results, const Context& context) {
  Call call("joint_rnnt_align", results.costs.device(), context);
  call.refuse_capture(varying_launches);
  const Batch batch = describe_batch(problem, Numbering::packed, call);
  const Joiner joiner(inputs, batch, call, context);
  const Alignment on_gpu{call.output(results.starts), call.output(results.ends),
                         call.output(results.log_probs), call.output(results.posteriors),
                         call.output(results.costs)};
  const BoundedPass pass(joiner, batch, problem, Needs::viterbi_beta, std::nullopt, nullptr,
                         call.workspace());
  pass.run();
  write_alignment(pass.scored(), {on_gpu.starts, on_gpu.posteriors, on_gpu.ends, on_gpu.log_probs},
                  call.stream());
  pass.scored().write_costs(on_gpu.costs);
  call.finish();
}

}  // namespace wavetile::cuda
