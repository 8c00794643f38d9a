#include "cpu/transducer/upper_bounds.h"

#include <algorithm>
#include <cmath>

#include "cpu/dispatch.h"

namespace wavetile::cpu {
namespace {

using transducer::token_logits;

Index padded_cells(const Utterance& utterance) {
  return utterance.real_cells() + 1 + 2 * lattice_margin;
}

template <class Measure>
Index total(const Batch& batch, const Measure& measure) {
  Index sum = 0;
  for (Index b = 0; b < batch.size(); ++b) sum += measure(batch.utterance(b));
  return sum;
}

/// Whether float32 can count the positions, and hold what the options add to a path.
bool fits_float32(const Utterance& utterance, const RnntOptions& options) {
  const auto frames = static_cast<double>(utterance.frames);
  const auto labels = static_cast<double>(utterance.labels);
  const double per_arc = std::abs(options.delay_penalty) * frames + std::abs(options.sigma);
  return labels < 0x1p23 && per_arc * (frames + labels) < 0x1p100;
}

/// Rounds towards +inf, or a little further.
float narrowed_upwards(double weight) {
  return static_cast<float>(std::max(weight * (1 + 0x1p-22), weight * (1 - 0x1p-22)));
}

/// Writes an utterance's arcs. It is copied into each loop, so that it stays in registers.
struct ArcWriter {
  /// Returns a function that takes each of a cell's log-weights in turn.
  [[gnu::always_inline]] auto put_for(Index t, Index u) const {
    return [arc = arcs + diagonals.index_of(t, u), step = pitch](double weight) mutable {
      *arc = narrowed_upwards(weight);
      arc += step;
    };
  }

  Diagonals diagonals;
  float* arcs;
  Index pitch;
};

}  // namespace

UpperBounds::UpperBounds(const Batch& batch, const RnntArcs& arcs, const RnntOptions& options,
                         bool for_alignment, int threads, int workers, const Context& context)
    : batch_(batch),
      arcs_(arcs),
      options_(options),
      for_alignment_(for_alignment),
      layout_(arcs.steps()),
      lattices_(static_cast<std::size_t>(batch.size())),
      diagonals_(total(batch, DiagonalLayout::room_for), 1, context),
      arc_bounds_(saturating_product(total(batch, padded_cells), std::ssize(arcs.steps())), 1,
                  context),
      value_pitch_(largest(batch, padded_cells)),
      values_((for_alignment ? 3 : 2) * value_pitch_, workers, context),
      log_probs_((token_logits + arcs.durations()) * BoundJob::capacity, threads, context),
      durations_(arcs.durations(), threads, context) {
  Diagonal* diagonals = diagonals_.slot();
  float* arc_bounds = arc_bounds_.slot();
  Index b = 0;
  for (Bounded& lattice : lattices_) {
    const Utterance& utterance = batch.utterance(b++);
    lattice.diagonals = layout_.of_every_cell(utterance, diagonals);
    lattice.arcs = arc_bounds + lattice_margin;
    lattice.arc_pitch = padded_cells(utterance);
    lattice.holds = fits_float32(utterance, options);
    diagonals += DiagonalLayout::room_for(utterance);
    arc_bounds += lattice.arc_pitch * std::ssize(arcs.steps());
  }
}

[[gnu::flatten]] void UpperBounds::set(const BoundingLogits& given,
                                       const transducer::LogitError& error, int thread) {
  const Cell first = given.first;
  Bounded& lattice = lattices_.begin()[first.b];
  const std::int32_t label = batch_.labels(first.b)[first.u];
  float* const bounds = log_probs_.slot(thread);
  double* const durations = durations_.slot(thread);
  const Index duration_count = arcs_.durations();
  const ArcWriter writer{lattice.diagonals, lattice.arcs, lattice.arc_pitch};
  arcs_.with_weights(batch_.utterance(first.b), [&](const auto& weigh) {
    for (Index done = 0; done < given.frames; done += BoundJob::capacity) {
      const Index count = std::min(BoundJob::capacity, given.frames - done);
      if (!kernels().transducer.bound_log_probs(
              {count, duration_count, label != no_label && label != options_.blank, error,
               given.hidden_norms + done, given.logits + done, given.pitch, bounds})) {
        lattice.holds = false;
      }
      for (Index i = 0; i < count; ++i) {
        const auto bound = [&](Index row) {
          return static_cast<double>(bounds[row * BoundJob::capacity + i]);
        };
        for (Index each = 0; each < duration_count; ++each)
          durations[each] = bound(token_logits + each);
        // With no label, the label's arc leads out of the lattice, so its weight is never used.
        const Index t = first.t + done + i;
        weigh(t, {bound(transducer::blank_logit), bound(transducer::label_logit)}, durations,
              writer.put_for(t, first.u));
      }
    }
  });
}

float* UpperBounds::paths_through(const Bounded& lattice, const ListedCells& scored, bool best_only,
                                  int worker) const {
  float* const beta = values_.slot(worker) + lattice_margin;
  float* const values = beta + (best_only ? 2 : 1) * value_pitch_;
  kernels().transducer.weigh_paths_through_cells(
      {layout_.job(lattice.diagonals, lattice.arcs, lattice.arc_pitch, values), beta, best_only});
  for (const auto& [t, u] : scored.places) {
    values[lattice.diagonals.index_of(t, u)] = static_cast<float>(impossible);
  }
  return values;
}

void UpperBounds::choose(Index b, const ListedCells& scored, transducer::CellSearch& search,
                         std::vector<Place>& chosen, int worker) const {
  const Bounded& lattice = lattices_.begin()[b];
  const ArcWriter writer{lattice.diagonals, lattice.arcs, lattice.arc_pitch};
  arcs_.with_weights(scored.utterance, [&](const auto& weigh) {
    scored.for_each([&](Index t, Index u, Index index, Index /*saved*/) {
      const LogProbs own = scored.log_probs.from(index, arcs_.durations());
      weigh(t, *own.tokens, own.durations, writer.put_for(t, u));
    });
  });
  float* const sums = paths_through(lattice, scored, /*best_only=*/false, worker);
  float* const bests = for_alignment_ ? paths_through(lattice, scored, true, worker) : sums;
  const Diagonals& diagonals = lattice.diagonals;
  const auto [least_sum, least_best] = search.next_thresholds(
      {static_cast<double>(sums[diagonals.end()]), static_cast<double>(bests[diagonals.end()])});
  if (search.has_given_up()) return;

  const auto take = [&](float* values, double least) {
    const auto reaches = [limit = -narrowed_upwards(-least)](float value) {
      return value >= limit;
    };
    float* const end = values + diagonals.end();
    Index diagonal = 0;
    for (float* at = values; (at = std::find_if(at, end, reaches)) != end;) {
      const Index index = at - values;
      while (index > diagonals.first[diagonal].origin + diagonals.first[diagonal].last) ++diagonal;
      const Index u = index - diagonals.first[diagonal].origin;
      chosen.push_back({diagonal - diagonals.skew * u, u});
      sums[index] = bests[index] = static_cast<float>(impossible);
    }
  };
  take(sums, least_sum);
  if (for_alignment_) take(bests, least_best);
  const float shift = narrowed_upwards(least_sum);
  search.leave_out(kernels().transducer.sum_exponentials(sums, diagonals.end(), shift) *
                   std::exp(static_cast<double>(shift) - least_sum));
}

}  // namespace wavetile::cpu
