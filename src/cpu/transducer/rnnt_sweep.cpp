#include "cpu/transducer/rnnt_sweep.h"

namespace wavetile::cpu {

RnntSweep::RnntSweep(const Batch& batch, const RnntOptions& options, int threads,
                     const Context& context)
    : batch_(batch),
      rnnt_(options),
      costs_(static_cast<std::size_t>(batch.size())),
      log_probs_(batch.nodes(), 1, context),
      sweeper_(batch, rnnt_.steps(), threads, context) {}

void RnntSweep::for_each(FunctionRef<void(Index, Lattice&)> visit) const {
  sweeper_.for_each([&](Index b, Lattice& lattice) {
    lattice.weigh([rnnt = rnnt_, utterance = batch_.utterance(b),
                   arcs = log_probs() + batch_.first_node(b)](Index t, Index u) {
      const auto [blank, label] = arcs[utterance.node(t, u)];
      return std::array{blank, label + rnnt.label_bonus(utterance, t)};
    });
    visit(b, lattice);
  });
}

std::vector<double> RnntSweep::sum() {
  for_each([&](Index b, Lattice& lattice) { costs_.begin()[b] = 0 - lattice.sum(); });
  return std::move(costs_);
}

std::vector<double> RnntSweep::sum_with_posteriors(FunctionRef<void(const Swept&)> visit) {
  for_each([&](Index b, Lattice& lattice) {
    const double total = lattice.sum_with_posteriors();
    costs_.begin()[b] = 0 - total;
    visit({b, batch_.utterance(b), total, log_probs() + batch_.first_node(b), lattice, rnnt_});
  });
  return std::move(costs_);
}

}  // namespace wavetile::cpu
