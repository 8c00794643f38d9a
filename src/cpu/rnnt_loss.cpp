#include <numeric>

#include "core/float_mode.h"
#include "cpu/backend.h"
#include "cpu/rnnt_stages.h"

namespace wavetile::cpu {
namespace {

static_assert(sizeof(LatticeCell) == rnnt_lattice_width * sizeof(float));

/// Stages 1 to 3. Returns each utterance's cost.
std::vector<double> run_forward(const RnntProblem& problem, LatticeCell* lattice) {
  std::vector<double> costs(problem.plan.utterances.size());
  const Scratch<Arcs> arcs(problem.plan.nodes, 1, problem.context);
  const LatticeSweeper sweeper(problem);
  compute_log_probs(problem, arcs.slot(), lattice);
  sweeper.run(arcs.slot(), lattice, costs);
  return costs;
}

/// What the sum of the costs is divided by.
double divisor(const RnntProblem& problem) {
  const bool is_mean = problem.options.reduction == Reduction::mean;
  return is_mean ? static_cast<double>(problem.plan.utterances.size()) : 1;
}

void write_costs(const RnntProblem& problem, const std::vector<double>& costs,
                 const TensorView& output) {
  const ScopedFloatMode mode(Subnormals::keep);
  auto* values = static_cast<float*>(output.data());
  if (problem.options.reduction != Reduction::none) {
    *values =
        static_cast<float>(std::accumulate(costs.begin(), costs.end(), 0.0) / divisor(problem));
    return;
  }
  Index b = 0;
  for (const double cost : costs) values[b++ * output.stride(0)] = static_cast<float>(cost);
}

/// The gradient of each utterance's cost, given the reduced costs' at `upstream[b * stride]`.
std::vector<float> gradient_scales(const RnntProblem& problem, const float* upstream,
                                   Index stride) {
  const ScopedFloatMode mode(Subnormals::keep);
  std::vector<float> scales(problem.plan.utterances.size());
  Index b = 0;
  for (float& scale : scales) {
    scale = static_cast<float>(static_cast<double>(upstream[b++ * stride]) / divisor(problem));
  }
  return scales;
}

}  // namespace

void rnnt_forward(const RnntInputs& inputs, const TensorView& costs, void* lattice,
                  const RnntOptions& options, const Context& context) {
  const RnntProblem problem{inputs.logits, options, context, plan_rnnt(inputs, context)};
  write_costs(problem, run_forward(problem, static_cast<LatticeCell*>(lattice)), costs);
}

void rnnt_backward(const RnntInputs& inputs, const void* lattice, const ConstTensorView& grad_costs,
                   const TensorView& grad, const RnntOptions& options, const Context& context) {
  const RnntProblem problem{inputs.logits, options, context, plan_rnnt(inputs, context)};
  const std::vector<float> scales =
      gradient_scales(problem, static_cast<const float*>(grad_costs.data()),
                      options.reduction == Reduction::none ? grad_costs.stride(0) : 0);
  compute_gradient(problem, static_cast<const LatticeCell*>(lattice), scales, grad);
}

void rnnt_loss_and_grad(const RnntInputs& inputs, const TensorView& costs, const TensorView& grad,
                        const RnntOptions& options, const Context& context) {
  const RnntProblem problem{inputs.logits, options, context, plan_rnnt(inputs, context)};
  const Scratch<LatticeCell> lattice(problem.plan.cells, 1, context);
  const std::vector<double> utterance_costs = run_forward(problem, lattice.slot());
  const float one = 1;
  compute_gradient(problem, lattice.slot(), gradient_scales(problem, &one, 0), grad);
  // Last, so that running out of memory leaves both outputs as they were.
  write_costs(problem, utterance_costs, costs);
}

}  // namespace wavetile::cpu
