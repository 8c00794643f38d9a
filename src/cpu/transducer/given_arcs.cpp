#include "cpu/transducer/given_arcs.h"

#include <cmath>

#include "cpu/transducer/bounded_pass.h"
#include "cpu/transducer/log_probs.h"
#include "cpu/transducer/passes.h"
#include "cpu/transducer/rnnt_align.h"
#include "transducer/reduction.h"

namespace wavetile::cpu {
namespace {

using transducer::blank_logit;
using transducer::label_logit;
using transducer::token_logits;
/// The running softmax that reading the whole row of log-probabilities would have given.
PartialSoftmax softmax_of(const float* arcs, std::int32_t label, Index blank) {
  const float of_blank = arcs[blank_logit];
  const bool has_own_class = label != transducer::no_label && label != blank;
  const float of_label = has_own_class ? arcs[label_logit] : static_cast<float>(impossible);
  // A confident model's likelier arc is nearly certain, so 1 minus its probability comes from
  // expm1.
  const auto [lower, higher] = std::minmax(of_blank, of_label);
  const double others =
      -std::expm1(static_cast<double>(higher)) - std::exp(static_cast<double>(lower));
  return {.others = std::max(others, 0.0),
          .blank_logit = of_blank,
          .label_logit = label == blank ? of_blank : of_label};
}

void add_row(LogProbsWriter& writer, const float* arcs, std::int32_t label, Index blank,
             Index cell) {
  writer.add(softmax_of(arcs, label, blank), {arcs, token_logits, blank_logit, label_logit}, label,
             cell);
}

void read_given_arcs(const StoredRows& rows, const LogProbs& log_probs, const SavedCells& cells) {
  const Batch& batch = rows.batch;
  const RowPlan plan = plan_rows(batch, Rows::without_padding, rows.context);
  for_each_task(plan, Order::forwards, [&](const RowTask& task, int /*worker*/) {
    const RowLocator locator(rows.logits, batch, task.b);
    LogProbsWriter writer(rows.kernels.finish_log_probs, batch, rows.options, log_probs, cells,
                          batch.first_real_cell(task.b) + task.begin);
    for_each_run(batch, task, 1, [&](const CellRun& cell) {
      add_row(writer, static_cast<const float*>(locator.at(cell.t, cell.u)),
              batch.labels(task.b)[cell.u], rows.options.blank, cell.first);
    });
    writer.flush();
  });
}

int threads_for_arcs(const Batch& batch, const Context& context) {
  // About 10 microseconds of the lattice pass.
  constexpr Index cells_per_thread = 512;
  return threads_for(batch.real_cells(), cells_per_thread, context);
}

/// The rounds of a BoundedPass, on a RemoteJoiner.
struct RemoteRounds {
  void set_bounds(UpperBounds& bounds) const {
    const transducer::LogitError error = joiner.bound();
    const auto* const norms = static_cast<const float*>(joiner.hidden_norms.data());
    parallel_for(batch.size(), threads, Subnormals::flush, [&](Index b, int worker) {
      const Index frames = batch.utterance(b).frames;
      for (Index u = 0; u <= batch.utterance(b).labels; ++u) {
        const Index first = batch.first_real_cell(b) + u * frames;
        bounds.set({{b, 0, u}, frames, norms + first, row(first), frames}, error, worker);
      }
    });
  }

  /// Writes the numbers of an utterance's cells from index `first` on, and returns the next index.
  Index list(Index b, const ListedCells& cells, Index first) const {
    auto* const numbers = static_cast<std::int64_t*>(joiner.cells.data());
    for (const auto& [t, u] : cells.places) {
      numbers[first++] = batch.first_real_cell(b) + cells.utterance.real_index(t, u);
    }
    return first;
  }

  void score(std::span<const ChosenCells> chosen) const {
    std::vector<Index> starts{0};
    for (const auto& [b, cells] : chosen) starts.push_back(list(b, cells, starts.back()));
    joiner.score(starts.back());
    parallel_for(std::ssize(chosen), threads, Subnormals::flush, [&](Index task, int /*worker*/) {
      const ChosenCells& own = chosen.begin()[task];
      LogProbsWriter writer(kernels().transducer.finish_log_probs, batch, options,
                            own.cells.log_probs, own.cells.saved, 0);
      own.cells.for_each([&](Index /*t*/, Index u, Index index, Index saved) {
        add_row(writer, row(starts.begin()[task] + index), batch.labels(own.b)[u], options.blank,
                saved);
      });
      writer.flush();
    });
  }

  void run(BoundedPass& pass) const {
    pass.run({[&](UpperBounds& bounds) { set_bounds(bounds); },
              [&](std::span<const ChosenCells> chosen) { score(chosen); }});
  }

  const float* row(Index index) const {
    return static_cast<const float*>(joiner.arcs.data()) + index * joiner.arcs.size(1);
  }

  const RemoteJoiner& joiner;
  const Batch& batch;
  const RnntOptions& options;
  int threads;
};

}  // namespace

void forward_backward(const ConstTensorView& arcs, const transducer::Problem& problem,
                      const transducer::Passes& passes, const Context& context) {
  const Batch batch(problem);
  const StoredRows rows{arcs, batch, problem.options, context};
  const LossCall call{
      problem, batch, passes, /*wants_gradient=*/false, threads_for_arcs(batch, context), context};
  const auto forward = [&](const SavedCells& cells) {
    return forward_over_every_cell(
        call, cells, [&](const LogProbs& log_probs) { read_given_arcs(rows, log_probs, cells); });
  };
  // The caller has the rows, and makes their gradients from the lattice.
  run_passes(call, {forward, [](const ConstSavedCells&, std::span<const float>) {}});
}

void viterbi(const ConstTensorView& arcs, const transducer::Problem& problem,
             const TensorView& frames, const TensorView& posteriors, const Context& context) {
  const Batch batch(problem);
  align({arcs, batch, problem.options, context}, read_given_arcs, frames, posteriors);
}

Index bounded_forward_backward(const RemoteJoiner& joiner, const transducer::Problem& problem,
                               const transducer::Passes& passes, const Context& context) {
  using Purpose = BoundedPass::Purpose;
  const Batch batch(problem);
  const RemoteRounds rounds{joiner, batch, problem.options, threads_for_arcs(batch, context)};
  BoundedPass pass(batch, problem.options,
                   passes.lattice_to_save ? Purpose::gradients : Purpose::costs, passes.skip_below,
                   rounds.threads, context);
  rounds.run(pass);
  transducer::write_costs(problem, pass.costs(), *passes.costs);
  if (!passes.lattice_to_save) return 0;
  const SavedCells saved(passes.lattice_to_save->data(), batch.geometry().durations);
  Index count = 0;
  for (Index b = 0; b < batch.size(); ++b) {
    const ListedCells own = pass.scored(b);
    std::copy(own.saved.start_of(0), own.saved.start_of(own.count()), saved.start_of(count));
    count = rounds.list(b, own, count);
  }
  return count;
}

void bounded_viterbi(const RemoteJoiner& joiner, const transducer::Problem& problem,
                     const Alignment& results, const Context& context) {
  const Batch batch(problem);
  const RemoteRounds rounds{joiner, batch, problem.options, threads_for_arcs(batch, context)};
  BoundedPass pass(batch, problem.options, BoundedPass::Purpose::alignment, std::nullopt,
                   rounds.threads, context);
  rounds.run(pass);
  pass.write_alignment(results);
  transducer::write_costs(problem, pass.costs(), results.costs);
}

}  // namespace wavetile::cpu
