#include "core/rnnt_reduction.h"
#include "cpu/backend.h"
#include "cpu/rnnt_stages.h"

namespace wavetile::cpu {
namespace {

static_assert(sizeof(LatticeCell) == rnnt_lattice_width * sizeof(float));

void keep_posteriors(const SweptUtterance& swept, LatticeCell* lattice) {
  const Utterance& utterance = swept.utterance;
  for (Index t = 0; t < utterance.frames; ++t) {
    LatticeCell* cells = lattice + utterance.first_cell + t * utterance.stored_width;
    for (Index u = 0; u <= utterance.labels; ++u) {
      const Arcs posteriors = swept.weighted_posteriors(t, u);
      cells[u].blank_posterior = static_cast<float>(posteriors.blank);
      cells[u].label_posterior = static_cast<float>(posteriors.label);
    }
  }
}

/// Stages 1 to 3. Returns each utterance's cost.
std::vector<double> run_forward(const RnntProblem& problem, LatticeCell* lattice) {
  std::vector<double> costs(problem.plan.utterances.size());
  const Scratch<Arcs> arcs(problem.plan.nodes, 1, problem.context);
  const LatticeSweeper sweeper(problem);
  compute_log_probs(problem, arcs.slot(), lattice);
  const auto keep = [&](const SweptUtterance& swept) { keep_posteriors(swept, lattice); };
  sweeper.run(arcs.slot(), costs,
              lattice != nullptr ? std::optional<LatticeSweeper::Visitor>(keep) : std::nullopt);
  return costs;
}

}  // namespace

void rnnt_forward(const RnntInputs& inputs, const TensorView& costs, void* lattice,
                  const RnntOptions& options, const Context& context) {
  const RnntProblem problem{inputs.logits, options, context, plan_rnnt(inputs, context)};
  write_costs(run_forward(problem, static_cast<LatticeCell*>(lattice)), options.reduction, costs);
}

void rnnt_backward(const RnntInputs& inputs, const void* lattice, const ConstTensorView& grad_costs,
                   const TensorView& grad, const RnntOptions& options, const Context& context) {
  const RnntProblem problem{inputs.logits, options, context, plan_rnnt(inputs, context)};
  const std::vector<float> scales =
      gradient_scales(problem.plan.utterances.size(), options.reduction, &grad_costs);
  compute_gradient(problem, static_cast<const LatticeCell*>(lattice), scales, grad);
}

void rnnt_loss_and_grad(const RnntInputs& inputs, const TensorView& costs, const TensorView& grad,
                        const RnntOptions& options, const Context& context) {
  const RnntProblem problem{inputs.logits, options, context, plan_rnnt(inputs, context)};
  const Scratch<LatticeCell> lattice(problem.plan.cells, 1, context);
  const std::vector<double> utterance_costs = run_forward(problem, lattice.slot());
  compute_gradient(problem, lattice.slot(),
                   gradient_scales(utterance_costs.size(), options.reduction, nullptr), grad);
  // Last, so that running out of memory leaves both outputs as they were.
  write_costs(utterance_costs, options.reduction, costs);
}

}  // namespace wavetile::cpu
