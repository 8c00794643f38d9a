#include "core/host_access.h"
#include "cuda/joiner/bounded_pass.cuh"
#include "cuda/joiner/bounds.cuh"
#include "cuda/transducer/log_probs.cuh"

namespace wavetile::cuda {
namespace {

using transducer::CellSearch;
using transducer::PathWeights;

// Any more would leave a thread too few registers for an utterance's CellSearch.
constexpr int search_threads = 512;

/// This kernel and the next have a thread for each cell.
__global__ void __launch_bounds__(block_threads)
    remove_arcs(const __grid_constant__ Batch batch, LogProbs log_probs, SavedCells cells) {
  const Index cell = thread_in_grid();
  if (cell >= batch.cells) return;
  log_probs.tokens[cell] = {impossible, impossible};
  for (Index i = 0; i < batch.durations; ++i) log_probs.durations[cell * batch.durations + i] = 0;
  cells.fill(cell, 0);
}

__global__ void __launch_bounds__(block_threads)
    replace_bounds(const Index* cells, Index count, Index durations, LogProbs scored,
                   LogProbs bounds) {
  if (thread_in_grid() >= count) return;
  const Index cell = cells[thread_in_grid()];
  bounds.tokens[cell] = scored.tokens[cell];
  for (Index i = cell * durations; i < (cell + 1) * durations; ++i) {
    bounds.durations[i] = scored.durations[i];
  }
}

struct RoundJob {
  AlphaBeta scored;
  AlphaBeta bounded;
  Searches searches;
  CellList chosen;
  double fastemit_lambda;
  bool for_alignment;
  bool has_bounds;
  bool is_first;
};

__device__ __forceinline__ PathWeights weights_of(const AlphaBeta& lattices, Index b,
                                                  bool for_alignment) {
  const Index start = lattices.batch.utterances[b].first_cell;
  return {lattices.log_likelihoods[b], for_alignment ? lattices.viterbi_beta[start] : 0};
}

/// Lists the cells that the search chooses next, and returns their number.
__device__ __forceinline__ Index choose(const RoundJob& job, Index b, CellSearch& search) {
  const AlphaBeta& bounded = job.bounded;
  if (!job.has_bounds || job.searches.have_failed[b]) search.give_up();
  const PathWeights least = search.has_given_up()
                                ? PathWeights{}
                                : search.next_thresholds(weights_of(bounded, b, job.for_alignment));
  const bool takes_all = search.has_given_up();
  double left_out = 0;
  const Index count = job.chosen.fill(b, bounded.batch.utterances[b], [&](Index cell) {
    if (job.searches.are_scored[cell]) return false;
    if (!takes_all) {
      const double through = bounded.alpha[cell] + bounded.beta[cell];
      if (through < least.sum &&
          (!job.for_alignment || bounded.viterbi[cell] + bounded.viterbi_beta[cell] < least.best)) {
        left_out += exp(through - least.sum);
        return false;
      }
    }
    job.searches.are_scored[cell] = true;
    return true;
  });
  search.leave_out(block_reduce_sum(left_out));
  return count;
}

/// Reviews an utterance's last round and starts its next, with a block for each utterance. Every
/// thread has a copy of the search, and they all take the same steps. An utterance lists no cell
/// only if it is done, so the host can stop when the list is empty.
__global__ void __launch_bounds__(search_threads, 1)
    choose_cells(const __grid_constant__ RoundJob job) {
  const Index b = blockIdx.x;
  const Utterance utterance = job.scored.batch.utterances[b];
  const Searches& searches = job.searches;
  CellSearch search = job.is_first ? CellSearch(utterance, job.fastemit_lambda, job.for_alignment)
                                   : searches.rules[b];
  bool is_done = searches.are_done[b];
  if (!is_valid(utterance)) {
    search.give_up();
    is_done = true;
  }
  PathWeights scored{impossible, impossible};
  double budget = 0;
  if (!job.is_first && !is_done) {
    for_own_cells(utterance,
                  [&](Index cell) { budget += static_cast<double>(searches.budgets[cell]); });
    budget = block_reduce_sum(budget);
    scored = weights_of(job.scored, b, job.for_alignment);
    is_done = search.review(scored, budget);
  }
  while (!is_done && choose(job, b, search) == 0) is_done = search.review(scored, budget);
  __syncthreads();  // Every thread has read what is written below.
  if (thread_in_block() > 0) return;
  if (is_done) job.chosen.first_rows[b + 1] = 0;
  searches.are_done[b] = is_done;
  searches.rules[b] = search;
}

bool* cleared_flags(Index count, Workspace& workspace) {
  bool* const flags = workspace.allocate<bool>(count);
  fill_with_zeros(flags, count, workspace.stream());
  return flags;
}

std::optional<RnntLatticePass> pass_for_bounds(const Batch& batch,
                                               const transducer::Problem& problem, Needs needs,
                                               std::optional<double> skip_below,
                                               Workspace& workspace) {
  if (!transducer::uses_bounds(batch.classes, skip_below)) return std::nullopt;
  return RnntLatticePass(batch, problem, std::max(needs, Needs::posteriors), workspace);
}

}  // namespace

BoundedPass::BoundedPass(const Joiner& joiner, const Batch& batch,
                         const transducer::Problem& problem, Needs needs,
                         std::optional<double> skip_below, void* lattice, Workspace& workspace)
    : joiner_(joiner),
      batch_(batch),
      options_(problem.options),
      workspace_(workspace),
      for_alignment_(needs >= Needs::viterbi),
      bounded_(pass_for_bounds(batch, problem, needs, skip_below, workspace)),
      // A review needs the gradient, even if the caller does not.
      scored_(batch, problem, bounded_ ? std::max(needs, Needs::posteriors) : needs, workspace),
      cells_(lattice != nullptr
                 ? lattice
                 : allocate_cells(batch, bounded_ || needs == Needs::posteriors ? batch.cells : 0,
                                  workspace),
             batch.durations),
      chosen_(batch, workspace),
      searches_{workspace.allocate<CellSearch>(batch.size), cleared_flags(batch.size, workspace),
                cleared_flags(batch.size, workspace), cleared_flags(batch.cells, workspace),
                workspace.allocate<float>(bounded_ ? batch.cells : 0)} {}

void BoundedPass::run() const {
  if (!bounded_) {
    run_round(/*is_first=*/true);
    return scored_.run();
  }
  compute_bounds(joiner_, batch_, options_, bounded_->log_probs(), searches_.have_failed,
                 workspace_);
  launch(remove_arcs, thread_for_each(batch_.cells), workspace_.stream(), batch_,
         scored_.log_probs(), cells_);
  bounded_->run();
  run_round(/*is_first=*/true);
  do {
    scored_.run();
    scored_.find_budgets(cells_, searches_.budgets);
    bounded_->run();
  } while (run_round(/*is_first=*/false));
}

bool BoundedPass::run_round(bool is_first) const {
  cudaStream_t stream = workspace_.stream();
  launch(
      choose_cells, {batch_.size, search_threads}, stream,
      RoundJob{scored_.alpha_beta(), (bounded_ ? *bounded_ : scored_).alpha_beta(), searches_,
               chosen_, options_.fastemit_lambda, for_alignment_, bounded_.has_value(), is_first});
  const Index rows = chosen_.count_rows(batch_.size, workspace_).back();
  joiner_.for_each_tile(rows, [&](const Tile& tile) {
    const ConstTensorView products = first_along(joiner_.compute(tile, chosen_), 0, tile.rows);
    compute_log_probs(batch_, options_, {products, joiner_.row_cells(), joiner_.bias()},
                      scored_.log_probs(), cells_, stream);
    if (!bounded_) return;
    launch(replace_bounds, thread_for_each(tile.rows), stream, joiner_.row_cells(), tile.rows,
           Index{batch_.durations}, scored_.log_probs(), bounded_->log_probs());
  });
  return rows > 0;
}

}  // namespace wavetile::cuda
