#include "cpu/transducer/rnnt_sweep.h"

#include <algorithm>

#include "cpu/dispatch.h"
#include "cpu/transducer/skipping.h"

namespace wavetile::cpu {
namespace {

void settle(const Swept swept, double skip_below, Index stored_cells, LatticeCell* cells) {
  const Utterance utterance = swept.utterance;
  for (Index t = 0; t < utterance.frames; ++t) {
    LatticeCell* const frame = cells + utterance.cell(t, 0);
    for (Index u = 0; u <= utterance.labels; ++u) {
      const Arcs posteriors = swept.posteriors(t, u);
      const bool is_skipped = posteriors.blank + posteriors.label < skip_below;
      frame[u].gradient = is_skipped ? RowGradient{} : swept.gradient(t, u, posteriors);
    }
    std::fill(frame + utterance.labels + 1, frame + utterance.stored_width, LatticeCell{});
  }
  std::fill(cells + utterance.cell(utterance.frames, 0),
            cells + utterance.first_cell + stored_cells, LatticeCell{});
}

}  // namespace

RnntSweep::RnntSweep(const Batch& batch, const RnntOptions& options, int threads,
                     const Context& context)
    : batch_(batch),
      options_(options),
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

std::vector<double> RnntSweep::sum_with_gradients(LatticeCell* cells,
                                                  std::optional<double> skip_below) {
  for_each([&](Index b, Lattice& lattice) {
    const Utterance& utterance = batch_.utterance(b);
    const double total = lattice.sum_with_posteriors();
    costs_.begin()[b] = 0 - total;
    Arcs* const arcs = log_probs() + batch_.first_node(b);
    if (options_.fused_log_softmax) {
      kernels().transducer.exponentiate(arcs, utterance.nodes());
    } else {
      std::fill_n(arcs, utterance.nodes(), Arcs{});
    }
    const Swept swept{utterance,        total,          lattice, rnnt_, arcs,
                      batch_.labels(b), options_.blank, cells};
    const double threshold = skip_below ? *skip_below : default_skip_below(swept, options_.clamp);
    settle(swept, threshold, batch_.geometry().stored_cells(utterance), cells);
  });
  return std::move(costs_);
}

}  // namespace wavetile::cpu
