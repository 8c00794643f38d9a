#include "cpu/backend.h"
#include "cpu/transducer/passes.h"
#include "cpu/transducer/score.h"
#include "cpu/transducer/spread.h"

namespace wavetile::cpu {
namespace {

void keep_posteriors(const Swept& swept, LatticeCell* lattice) {
  const Utterance& utterance = swept.utterance;
  for (Index t = 0; t < utterance.frames; ++t) {
    LatticeCell* cells = lattice + utterance.cell(t, 0);
    for (Index u = 0; u <= utterance.labels; ++u) {
      const Arcs posteriors = swept.posteriors(t, u);
      cells[u].blank_posterior = static_cast<float>(posteriors.blank);
      cells[u].label_posterior = static_cast<float>(posteriors.label);
    }
  }
}

}  // namespace

void rnnt_loss(const ConstTensorView& logits, const transducer::Problem& problem,
               const transducer::Passes& passes, const std::optional<TensorView>& grad,
               const Context& context) {
  const Batch batch(problem);
  const StoredRows rows{logits, batch, problem.options, context};
  run_passes<LatticeCell>(
      {problem, batch, passes, grad.has_value(), rows.plan.threads, context},
      {.score = [&](Arcs* log_probs, LatticeCell* lattice) { score(rows, log_probs, lattice); },
       .keep = [](const Swept& swept, LatticeCell* lattice) { keep_posteriors(swept, lattice); },
       .spread = [&](const LatticeCell* lattice,
                     std::span<const float> scales) { spread(rows, lattice, scales, *grad); }});
}

}  // namespace wavetile::cpu
