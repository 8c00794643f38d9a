#include "cpu/transducer/rnnt_arcs.h"

#include <algorithm>

#include "cpu/dispatch.h"

namespace wavetile::cpu {
namespace {

using transducer::Rnnt;

Arcs rnnt_posteriors(const Lattice& lattice, Index t, Index u) {
  const auto posterior = lattice.posteriors(t, u);
  return {posterior(Rnnt::blank_arc), posterior(Rnnt::label_arc)};
}

/// Turns log-probabilities into probabilities. Without the fused log-softmax it gives zeros, since
/// the gradient then has no softmax term.
void to_probabilities(double* log_probs, Index count, bool fused_log_softmax) {
  if (fused_log_softmax) {
    kernels().transducer.exponentiate(log_probs, count);
  } else {
    std::fill_n(log_probs, count, 0.0);
  }
}

}  // namespace

template <class Cells>
void RnntArcs::set_weights(const Cells& cells, Lattice& lattice) const {
  with_weights(cells.utterance, [&](const auto& weigh) {
    lattice.set_weights([&, own = cells.log_probs, count = durations()](const auto& put_for) {
      cells.for_each([&](Index t, Index u, Index index, Index /*saved*/) {
        weigh(t, own.tokens[index], own.durations + index * count, put_for(t, u));
      });
    });
  });
}

Arcs RnntArcs::token_posteriors(const Lattice& lattice, Index t, Index u) const {
  if (durations() == 0) return rnnt_posteriors(lattice, t, u);
  return tdt_.token_posteriors(lattice.posteriors(t, u));
}

template <class Cells>
void RnntArcs::save_gradients(const Cells& cells, const std::int32_t* labels,
                              const Lattice& lattice) const {
  const LogProbs own = cells.log_probs;
  const SavedCells saved = cells.saved;
  const Index count = durations();
  const bool is_fused = options_.fused_log_softmax;
  to_probabilities(reinterpret_cast<double*>(own.tokens), 2 * cells.count(), is_fused);
  to_probabilities(own.durations, count * cells.count(), is_fused);
  const auto save_tokens = [&](Index u, Index index, Index cell, const Arcs& posteriors) {
    const Arcs with_fastemit = rnnt_.with_fastemit(posteriors);
    saved[cell].gradient = transducer::row_gradient(saved[cell].softmax, own.tokens[index],
                                                    with_fastemit, labels[u] == options_.blank);
    own.tokens[index] = with_fastemit;
  };
  if (count == 0) {
    return cells.for_each([&](Index t, Index u, Index index, Index cell) {
      save_tokens(u, index, cell, rnnt_posteriors(lattice, t, u));
    });
  }
  cells.for_each([&](Index t, Index u, Index index, Index cell) {
    const auto posterior = lattice.posteriors(t, u);
    const Arcs posteriors = tdt_.token_posteriors(posterior);
    tdt_.duration_gradient(
        posterior, [&](Index duration) { return own.durations[index * count + duration]; },
        posteriors.blank + posteriors.label, saved.durations(cell));
    save_tokens(u, index, cell, posteriors);
  });
}

template void RnntArcs::set_weights(const AllCells&, Lattice&) const;
template void RnntArcs::set_weights(const ListedCells&, Lattice&) const;
template void RnntArcs::save_gradients(const AllCells&, const std::int32_t*, const Lattice&) const;
template void RnntArcs::save_gradients(const ListedCells&, const std::int32_t*,
                                       const Lattice&) const;

}  // namespace wavetile::cpu
