#include "cuda/backend.h"
#include "cuda/call.h"
#include "cuda/transducer/generic_wavefront.cuh"
#include "transducer/reduction.h"

namespace wavetile::cuda {
namespace {

struct GivenWeights {
  __device__ double operator()(const Cell& cell, Index step_index, const Step& step) const {
    const auto score = static_cast<double>(scores.at(cell)[step_index * scores.class_stride]);
    if (!transducer::stays_inside(step, cell.utterance, cell.t, cell.u)) return impossible;
    return score;
  }

  Rows<const float> scores;
};

/// Writes the gradient, which is minus the posteriors, with a thread for each arc.
__global__ void __launch_bounds__(block_threads)
    write_posteriors(const __grid_constant__ GenericLattices<GivenWeights> lattices, double scale,
                     Rows<float> grad) {
  const Index index = thread_in_grid() / lattices.steps.size();
  const Index step_index = thread_in_grid() - index * lattices.steps.size();
  if (index >= lattices.batch.cells) return;
  const Cell cell = lattices.batch.locate(index);
  grad.at(cell)[step_index * grad.class_stride] =
      lattices.has_posteriors(cell)
          ? static_cast<float>(0 - scale * lattices.posterior(cell, step_index))
          : lattices.default_gradient(cell);
}

}  // namespace

void lattice_loss(const ConstTensorView& scores, const transducer::Problem& problem,
                  std::span<const LatticeStep> steps, const TensorView& costs,
                  const std::optional<TensorView>& grad, const Context& context) {
  Call call("lattice_loss", costs.device(), context);
  Workspace& workspace = call.workspace();
  const Batch batch = describe_batch(problem, Numbering::as_stored, call);
  const GenericLattices lattices(
      AlphaBeta(batch, grad ? Needs::posteriors : Needs::costs, workspace), Steps(steps, workspace),
      GivenWeights{rows_of<const float>(call.input(scores))});
  const auto gradient = grad ? std::optional(call.output(*grad)) : std::nullopt;
  const TensorView found = call.output(costs);
  launch_lattice_pass(lattices, call.stream());
  lattices.write_costs(problem, found, call.stream());
  if (gradient) {
    launch(write_posteriors, thread_for_each(gradient->element_count()), call.stream(), lattices,
           1 / cost_divisor(problem), rows_of<float>(*gradient));
  }
  call.finish();
}

}  // namespace wavetile::cuda
