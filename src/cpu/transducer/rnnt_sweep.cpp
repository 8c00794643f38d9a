#include "cpu/transducer/rnnt_sweep.h"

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

/// Without a softmax, the gradient is as if every probability were 0.
void find_probabilities(double* log_probs, Index count, bool fused_log_softmax) {
  if (fused_log_softmax) {
    kernels().transducer.exponentiate(log_probs, count);
  } else {
    std::fill_n(log_probs, count, 0.0);
  }
}

}  // namespace

RnntSweep::RnntSweep(const Batch& batch, const RnntOptions& options, int threads,
                     const Context& context)
    : batch_(batch),
      options_(options),
      costs_(static_cast<std::size_t>(batch.size())),
      tokens_(batch.nodes(), 1, context),
      durations_(saturating_product(batch.nodes(), batch.geometry().durations), 1, context),
      sweeper_(batch, has_durations() ? std::span<const Step>(tdt_steps_.steps) : rnnt_.steps(),
               threads, context) {}

Scores RnntSweep::scores_of(Index b) const {
  const Index first = batch_.first_node(b);
  return {tokens_.slot() + first, durations_.slot() + first * batch_.geometry().durations};
}

void RnntSweep::weigh(Index b, Lattice& lattice) const {
  const Utterance utterance = batch_.utterance(b);
  const Scores own = scores_of(b);
  if (!has_durations()) {
    return lattice.weigh([rnnt = rnnt_, utterance, own](Index t, Index u, const auto& put) {
      const auto [blank, label] = own.tokens[utterance.node(t, u)];
      put(blank);
      put(label + rnnt.label_bonus(utterance, t));
    });
  }
  const Index durations = batch_.geometry().durations;
  lattice.weigh([&, tdt = tdt_, all = steps()](Index t, Index u, const auto& put) {
    const Index node = utterance.node(t, u);
    Arcs tokens = own.tokens[node];
    tokens.label += rnnt_.delay_bonus(utterance, t);
    Index index = 0;
    for (const Step& step : all) {
      put(tdt.weight(index++, tokens, own.durations + node * durations,
                     t + step.frames == utterance.frames));
    }
  });
}

void RnntSweep::for_each(FunctionRef<void(Index, Lattice&)> visit) const {
  sweeper_.for_each([&](Index b, Lattice& lattice) {
    weigh(b, lattice);
    visit(b, lattice);
  });
}

Arcs RnntSweep::token_posteriors(const Lattice& lattice, Index t, Index u) const {
  if (!has_durations()) return rnnt_posteriors(lattice, t, u);
  return tdt_.token_posteriors(lattice.posteriors(t, u));
}

template <bool HasDurations>
void RnntSweep::settle(Index b, const Lattice& lattice, Cells cells) const {
  const Utterance utterance = batch_.utterance(b);
  const std::int32_t* const labels = batch_.labels(b);
  const Scores own = scores_of(b);
  const Index durations = cells.duration_count();
  const bool is_fused = options_.fused_log_softmax;
  find_probabilities(reinterpret_cast<double*>(own.tokens), 2 * utterance.nodes(), is_fused);
  find_probabilities(own.durations, durations * utterance.nodes(), is_fused);
  for (Index t = 0; t < utterance.frames; ++t) {
    for (Index u = 0; u <= utterance.labels; ++u) {
      const Index node = utterance.node(t, u);
      const Index cell = utterance.cell(t, u);
      const auto posterior = lattice.posteriors(t, u);
      const Arcs found =
          HasDurations ? tdt_.token_posteriors(posterior) : rnnt_posteriors(lattice, t, u);
      if constexpr (HasDurations) {
        tdt_.duration_gradient(
            posterior, [&](Index place) { return own.durations[node * durations + place]; },
            found.blank + found.label, cells.durations(cell));
      }
      const Arcs weighed = rnnt_.for_gradient(found);
      cells[cell].gradient = transducer::row_gradient(cells[cell].softmax, own.tokens[node],
                                                      weighed, labels[u] == options_.blank);
      own.tokens[node] = weighed;
    }
    std::fill(cells.start_of(utterance.cell(t, utterance.labels + 1)),
              cells.start_of(utterance.cell(t + 1, 0)), 0.0F);
  }
  std::fill(cells.start_of(utterance.cell(utterance.frames, 0)),
            cells.start_of(utterance.first_cell + batch_.geometry().stored_cells(utterance)), 0.0F);
}

std::vector<double> RnntSweep::sum() {
  for_each([&](Index b, Lattice& lattice) { costs_.begin()[b] = 0 - lattice.sum(); });
  return std::move(costs_);
}

std::vector<double> RnntSweep::sum_with_gradients(const Cells& cells,
                                                  std::optional<double> skip_below) {
  for_each([&](Index b, Lattice& lattice) {
    costs_.begin()[b] = 0 - lattice.sum_with_posteriors();
    has_durations() ? settle<true>(b, lattice, cells) : settle<false>(b, lattice, cells);
    skip_nodes({batch_.utterance(b), scores_of(b).tokens, cells}, skip_below, options_.clamp);
  });
  return std::move(costs_);
}

}  // namespace wavetile::cpu
