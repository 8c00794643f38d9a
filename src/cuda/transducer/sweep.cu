#include "cuda/transducer/sweep.cuh"

namespace wavetile::cuda {
namespace {

struct SettleJob {
  const Arcs* tokens;
  Rnnt rnnt;
  bool fused_log_softmax;
  Cells cells;
};

/// With a thread for each cell.
template <class Lattices>
__global__ void __launch_bounds__(block_threads, std::is_same_v<Lattices, RnntLattices> ? 4 : 2)
    settle_cells(const __grid_constant__ Lattices lattices, SettleJob job) {
  const Batch& batch = lattices.batch;
  const Index index = thread_in_grid();
  if (index >= batch.cells) return;
  const Cell cell = batch.locate(index);
  if (!lattices.has_posteriors(cell)) {
    job.cells.fill(index, lattices.filler(cell));
    lattices.alpha[index] = static_cast<double>(lattices.filler(cell));
    return;
  }
  const Arcs found = lattices.posteriors(cell);
  if constexpr (std::is_same_v<Lattices, TdtLattices>) {
    const double* log_probs = lattices.weights.durations_of(cell);
    lattices.weights.tdt.duration_gradient(
        [&](Index place) { return lattices.posterior(cell, place); },
        [&](Index place) { return job.fused_log_softmax ? exp(log_probs[place]) : 0.0; },
        found.blank + found.label, job.cells.durations(index));
  }
  const Arcs posteriors = job.rnnt.for_gradient(found);
  Arcs probabilities{};
  if (job.fused_log_softmax) {
    const Arcs arcs = job.tokens[index];
    probabilities = {exp(arcs.blank),
                     exp(fmin(arcs.label - job.rnnt.delay_bonus(cell.utterance, cell.t), 0.0))};
  }
  job.cells[index].gradient = transducer::row_gradient(
      job.cells[index].softmax, probabilities, posteriors, batch.label_of(cell) == batch.blank);
  lattices.alpha[index] = posteriors.blank + posteriors.label;
}

Sweep::Lattices lattices_for(const Sums& sums, const Scores& scores, const RnntOptions& options,
                             Workspace& workspace) {
  if (options.durations.empty()) {
    const Index label_frames = Rnnt(options).steps()[Rnnt::label_arc].frames;
    return RnntLattices{sums, static_cast<int>(label_frames), scores.tokens};
  }
  const transducer::TdtSteps steps(options.durations);
  const transducer::Tdt tdt(steps, upload(steps.places, workspace), options);
  return TdtLattices{{sums, Steps(steps.steps, workspace), {tdt, scores, sums.batch.durations}}};
}

}  // namespace

Sweep::Sweep(const Batch& batch, const transducer::Problem& problem, Finds finds,
             Workspace& workspace)
    : problem_(problem),
      stream_(workspace.stream()),
      scores_{workspace.allocate<Arcs>(batch.cells),
              workspace.allocate<double>(saturating_product(batch.cells, batch.durations))},
      sums_(batch, finds, workspace),
      lattices_(lattices_for(sums_, scores_, problem.options, workspace)) {}

void Sweep::run() const {
  std::visit([&](const auto& lattices) { run_sweep(lattices, stream_); }, lattices_);
}

const double* Sweep::settle(const Cells& cells) const {
  const SettleJob job{scores_.tokens, Rnnt(problem_.options), problem_.options.fused_log_softmax,
                      cells};
  std::visit(
      [&]<class Own>(const Own& lattices) {
        launch(settle_cells<Own>, thread_for_each(sums_.batch.cells), stream_, lattices, job);
      },
      lattices_);
  return sums_.alpha;
}

void Sweep::write_costs(const TensorView& costs) const {
  sums_.write_costs(problem_, costs, stream_);
}

}  // namespace wavetile::cuda
