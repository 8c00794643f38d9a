#include "cuda/transducer/rnnt_lattice_pass.cuh"

namespace wavetile::cuda {
namespace {

struct ArcGradientJob {
  const Arcs* tokens;
  Rnnt rnnt;
  bool fused_log_softmax;
  SavedCells cells;
};

/// Computes the gradient at each cell's arcs' own classes, in float64, with a thread for each cell.
template <class Lattices>
__global__ void __launch_bounds__(block_threads, std::is_same_v<Lattices, RnntLattices> ? 4 : 2)
    write_arc_gradients(const __grid_constant__ Lattices lattices, ArcGradientJob job) {
  const Batch& batch = lattices.batch;
  const Index index = thread_in_grid();
  if (index >= batch.cells) return;
  const Cell cell = batch.locate(index);
  if (!lattices.has_posteriors(cell)) {
    job.cells.fill(index, lattices.default_gradient(cell));
    lattices.alpha[index] = static_cast<double>(lattices.default_gradient(cell));
    return;
  }
  const Arcs found = lattices.posteriors(cell);
  if constexpr (std::is_same_v<Lattices, TdtLattices>) {
    const double* of_durations = lattices.weights.durations_of(cell);
    lattices.weights.tdt.duration_gradient(
        [&](Index step_index) { return lattices.posterior(cell, step_index); },
        [&](Index duration) { return job.fused_log_softmax ? exp(of_durations[duration]) : 0.0; },
        found.blank + found.label, job.cells.durations(index));
  }
  const Arcs posteriors = job.rnnt.with_fastemit(found);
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

RnntLatticePass::Lattices lattices_for(const AlphaBeta& alpha_beta, const LogProbs& log_probs,
                                       const RnntOptions& options, Workspace& workspace) {
  if (options.durations.empty()) {
    return RnntLattices{alpha_beta, Rnnt(options).steps(), log_probs.tokens};
  }
  const transducer::TdtSteps steps(options.durations);
  const transducer::Tdt tdt(steps, upload(steps.duration_indices, workspace), options);
  return TdtLattices{
      {alpha_beta, Steps(steps.steps, workspace), {tdt, log_probs, alpha_beta.batch.durations}}};
}

}  // namespace

RnntLatticePass::RnntLatticePass(const Batch& batch, const transducer::Problem& problem,
                                 Needs needs, Workspace& workspace)
    : problem_(problem),
      stream_(workspace.stream()),
      log_probs_{workspace.allocate<Arcs>(batch.cells),
                 workspace.allocate<double>(saturating_product(batch.cells, batch.durations))},
      alpha_beta_(batch, needs, workspace),
      lattices_(lattices_for(alpha_beta_, log_probs_, problem.options, workspace)) {}

void RnntLatticePass::run() const {
  std::visit([&](const auto& lattices) { launch_lattice_pass(lattices, stream_); }, lattices_);
}

const double* RnntLatticePass::save_arc_gradients(const SavedCells& cells) const {
  const ArcGradientJob job{log_probs_.tokens, Rnnt(problem_.options),
                           problem_.options.fused_log_softmax, cells};
  std::visit(
      [&]<class Own>(const Own& lattices) {
        launch(write_arc_gradients<Own>, thread_for_each(alpha_beta_.batch.cells), stream_,
               lattices, job);
      },
      lattices_);
  return alpha_beta_.alpha;
}

void RnntLatticePass::write_costs(const TensorView& costs) const {
  alpha_beta_.write_costs(problem_, costs, stream_);
}

}  // namespace wavetile::cuda
