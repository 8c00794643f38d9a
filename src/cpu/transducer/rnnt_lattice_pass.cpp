#include "cpu/transducer/rnnt_lattice_pass.h"

#include <algorithm>

#include "cpu/dispatch.h"
#include "cpu/transducer/skipping.h"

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

RnntLatticePass::RnntLatticePass(const Batch& batch, const RnntOptions& options, int threads,
                                 const Context& context)
    : batch_(batch),
      options_(options),
      costs_(static_cast<std::size_t>(batch.size())),
      tokens_(batch.real_cells(), 1, context),
      durations_(saturating_product(batch.real_cells(), batch.geometry().durations), 1, context),
      pass_(batch, has_durations() ? std::span<const Step>(tdt_steps_.steps) : rnnt_.steps(),
            threads, context) {}

LogProbs RnntLatticePass::log_probs_of(Index b) const {
  const Index first = batch_.first_real_cell(b);
  return {tokens_.slot() + first, durations_.slot() + first * batch_.geometry().durations};
}

void RnntLatticePass::set_weights(Index b, Lattice& lattice) const {
  const Utterance utterance = batch_.utterance(b);
  const LogProbs own = log_probs_of(b);
  if (!has_durations()) {
    return lattice.set_weights([rnnt = rnnt_, utterance, own](Index t, Index u, const auto& put) {
      const auto [blank, label] = own.tokens[utterance.real_index(t, u)];
      put(blank);
      put(label + rnnt.label_bonus(utterance, t));
    });
  }
  const Index durations = batch_.geometry().durations;
  lattice.set_weights([&, tdt = tdt_, all = steps()](Index t, Index u, const auto& put) {
    const Index real = utterance.real_index(t, u);
    Arcs tokens = own.tokens[real];
    tokens.label += rnnt_.delay_bonus(utterance, t);
    Index index = 0;
    for (const Step& step : all) {
      put(tdt.weight(index++, tokens, own.durations + real * durations,
                     t + step.frames == utterance.frames));
    }
  });
}

void RnntLatticePass::for_each(FunctionRef<void(Index, Lattice&)> visit) const {
  pass_.for_each([&](Index b, Lattice& lattice) {
    set_weights(b, lattice);
    visit(b, lattice);
  });
}

Arcs RnntLatticePass::token_posteriors(const Lattice& lattice, Index t, Index u) const {
  if (!has_durations()) return rnnt_posteriors(lattice, t, u);
  return tdt_.token_posteriors(lattice.posteriors(t, u));
}

template <bool HasDurations>
void RnntLatticePass::save_arc_gradients(Index b, const Lattice& lattice, SavedCells cells) const {
  const Utterance utterance = batch_.utterance(b);
  const std::int32_t* const labels = batch_.labels(b);
  const LogProbs own = log_probs_of(b);
  const Index durations = cells.duration_count();
  const bool is_fused = options_.fused_log_softmax;
  to_probabilities(reinterpret_cast<double*>(own.tokens), 2 * utterance.real_cells(), is_fused);
  to_probabilities(own.durations, durations * utterance.real_cells(), is_fused);
  for (Index t = 0; t < utterance.frames; ++t) {
    for (Index u = 0; u <= utterance.labels; ++u) {
      const Index real = utterance.real_index(t, u);
      const Index cell = utterance.cell(t, u);
      const auto posterior = lattice.posteriors(t, u);
      const Arcs posteriors =
          HasDurations ? tdt_.token_posteriors(posterior) : rnnt_posteriors(lattice, t, u);
      if constexpr (HasDurations) {
        tdt_.duration_gradient(
            posterior, [&](Index duration) { return own.durations[real * durations + duration]; },
            posteriors.blank + posteriors.label, cells.durations(cell));
      }
      const Arcs with_fastemit = rnnt_.with_fastemit(posteriors);
      cells[cell].gradient = transducer::row_gradient(cells[cell].softmax, own.tokens[real],
                                                      with_fastemit, labels[u] == options_.blank);
      own.tokens[real] = with_fastemit;  // For the joiner's skipping.
    }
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
    costs_.begin()[b] = 0 - lattice.forward_backward();
    has_durations() ? save_arc_gradients<true>(b, lattice, cells)
                    : save_arc_gradients<false>(b, lattice, cells);
    skip_cells({batch_.utterance(b), log_probs_of(b).tokens, cells}, skip_below, options_.clamp);
  });
  return std::move(costs_);
}

}  // namespace wavetile::cpu
