#include "cuda/transducer/rnnt_lattice_pass.cuh"
#include "transducer/skipping.h"

namespace wavetile::cuda {
namespace {

struct ArcGradientJob {
  const Arcs* tokens;
  Rnnt rnnt;
  bool fused_log_softmax;
  SavedCells cells;
};

struct CellGradient {
  RowGradient tokens;
  double occupancy;
};

/// The gradient at a cell's arcs' own classes, in float64. It writes the durations' to the cell.
template <class Lattices>
__device__ __forceinline__ CellGradient gradient_of(const Cell& cell, const Lattices& lattices,
                                                    const ArcGradientJob& job) {
  const Batch& batch = lattices.batch;
  const Arcs found = lattices.posteriors(cell);
  if constexpr (std::is_same_v<Lattices, TdtLattices>) {
    const double* of_durations = lattices.weights.durations_of(cell);
    lattices.weights.tdt.duration_gradient(
        [&](Index step_index) { return lattices.posterior(cell, step_index); },
        [&](Index duration) { return job.fused_log_softmax ? exp(of_durations[duration]) : 0.0; },
        found.blank + found.label, job.cells.durations(cell.index));
  }
  const Arcs posteriors = job.rnnt.with_fastemit(found);
  Arcs probabilities{};
  if (job.fused_log_softmax) {
    const Arcs arcs = job.tokens[cell.index];
    probabilities = {exp(arcs.blank),
                     exp(fmin(arcs.label - job.rnnt.delay_bonus(cell.utterance, cell.t), 0.0))};
  }
  return {transducer::row_gradient(job.cells[cell.index].softmax, probabilities, posteriors,
                                   batch.label_of(cell) == batch.blank),
          posteriors.blank + posteriors.label};
}

/// The blocks that a multiprocessor can hold without spilling registers.
template <class Lattices>
[[maybe_unused]] inline constexpr int gradient_blocks =
    std::is_same_v<Lattices, RnntLattices> ? 4 : 2;

/// This kernel and the next have a thread for each cell.
template <class Lattices>
__global__ void __launch_bounds__(block_threads, gradient_blocks<Lattices>)
    write_arc_gradients(const __grid_constant__ Lattices lattices, ArcGradientJob job) {
  const Index index = thread_in_grid();
  if (index >= lattices.batch.cells) return;
  const Cell cell = lattices.batch.locate(index);
  if (!lattices.has_posteriors(cell)) {
    job.cells.fill(index, lattices.default_gradient(cell));
    lattices.alpha[index] = static_cast<double>(lattices.default_gradient(cell));
    return;
  }
  const CellGradient gradient = gradient_of(cell, lattices, job);
  job.cells[index].gradient = gradient.tokens;
  lattices.alpha[index] = gradient.occupancy;
}

template <class Lattices>
__global__ void __launch_bounds__(block_threads, gradient_blocks<Lattices>)
    write_budgets(const __grid_constant__ Lattices lattices, ArcGradientJob job, float clamp,
                  float* budgets) {
  const Index index = thread_in_grid();
  if (index >= lattices.batch.cells) return;
  const Cell cell = lattices.batch.locate(index);
  budgets[index] = 0;
  if (!lattices.has_posteriors(cell) || lattices.alpha[index] == impossible) return;
  const CellGradient gradient = gradient_of(cell, lattices, job);
  if (gradient.occupancy < transducer::highest_skip_below) return;
  budgets[index] =
      static_cast<float>(transducer::skip_budget(gradient.tokens, job.cells, index, clamp));
}

ArcGradientJob gradient_job(const LogProbs& log_probs, const RnntOptions& options,
                            const SavedCells& cells) {
  return {log_probs.tokens, Rnnt(options), options.fused_log_softmax, cells};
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
  std::visit(
      [&]<class Own>(const Own& lattices) {
        launch(write_arc_gradients<Own>, thread_for_each(alpha_beta_.batch.cells), stream_,
               lattices, gradient_job(log_probs_, problem_.options, cells));
      },
      lattices_);
  return alpha_beta_.alpha;
}

void RnntLatticePass::find_budgets(const SavedCells& cells, float* budgets) const {
  std::visit(
      [&]<class Own>(const Own& lattices) {
        launch(write_budgets<Own>, thread_for_each(alpha_beta_.batch.cells), stream_, lattices,
               gradient_job(log_probs_, problem_.options, cells), problem_.options.clamp, budgets);
      },
      lattices_);
}

void RnntLatticePass::write_costs(const TensorView& costs) const {
  alpha_beta_.write_costs(problem_, costs, stream_);
}

}  // namespace wavetile::cuda
