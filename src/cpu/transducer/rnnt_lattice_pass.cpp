#include "cpu/transducer/rnnt_lattice_pass.h"

#include <algorithm>

#include "cpu/transducer/skipping.h"

namespace wavetile::cpu {

RnntLatticePass::RnntLatticePass(const Batch& batch, const RnntOptions& options, int threads,
                                 const Context& context)
    : batch_(batch),
      options_(options),
      costs_(static_cast<std::size_t>(batch.size())),
      tokens_(batch.real_cells(), 1, context),
      durations_(saturating_product(batch.real_cells(), arcs_.durations()), 1, context),
      pass_(batch, arcs_.steps(), threads, context) {}

AllCells RnntLatticePass::cells_of(Index b, const SavedCells& saved) const {
  return {batch_.utterance(b), log_probs().from(batch_.first_real_cell(b), arcs_.durations()),
          saved};
}

void RnntLatticePass::for_each(FunctionRef<void(Index, Lattice&)> visit) const {
  pass_.for_each([&](Index b, Lattice& lattice) {
    arcs_.set_weights(cells_of(b, {nullptr, 0}), lattice);
    visit(b, lattice);
  });
}

void RnntLatticePass::zero_padding(const Utterance& utterance, const SavedCells& cells) const {
  for (Index t = 0; t < utterance.frames; ++t) {
    std::fill(cells.start_of(utterance.cell(t, utterance.labels + 1)),
              cells.start_of(utterance.cell(t + 1, 0)), 0.0F);
  }
  std::fill(cells.start_of(utterance.cell(utterance.frames, 0)),
            cells.start_of(utterance.first_cell + batch_.geometry().stored_cells(utterance)), 0.0F);
}

std::vector<double> RnntLatticePass::forward() {
  for_each([&](Index b, Lattice& lattice) { costs_.begin()[b] = 0 - lattice.forward(); });
  return std::move(costs_);
}

std::vector<double> RnntLatticePass::forward_backward(const SavedCells& cells,
                                                      std::optional<double> skip_below) {
  for_each([&](Index b, Lattice& lattice) {
    const AllCells own = cells_of(b, cells);
    costs_.begin()[b] = 0 - lattice.forward_backward();
    arcs_.save_gradients(own, batch_.labels(b), lattice);
    zero_padding(own.utterance, cells);
    if (skip_below == 0) return;
    // Only the joiner skips cells, and its saved cells have no padding.
    const CellGradients gradients{own.count(), own.log_probs.tokens,
                                  cells.from(own.utterance.first_cell)};
    gradients.skip(skip_below, gradients.budget(options_.clamp));
  });
  return std::move(costs_);
}

}  // namespace wavetile::cpu
