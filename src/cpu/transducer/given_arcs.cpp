// The lattice passes on arcs whose log-probabilities the caller has found.
#include <cmath>

#include "cpu/backend.h"
#include "cpu/transducer/log_probs.h"
#include "cpu/transducer/passes.h"
#include "cpu/transducer/rnnt_align.h"

namespace wavetile::cpu {
namespace {

/// The running softmax that reading the whole row of log-probabilities would have given.
PartialSoftmax softmax_of(const float* arcs, std::int32_t label, Index blank) {
  const float of_blank = arcs[1];
  const bool has_own_class = label != transducer::no_label && label != blank;
  const float of_label = has_own_class ? arcs[0] : static_cast<float>(impossible);
  // A confident model's likelier arc is nearly certain, so 1 minus its probability comes from
  // expm1.
  const auto [lower, higher] = std::minmax(of_blank, of_label);
  const double others =
      -std::expm1(static_cast<double>(higher)) - std::exp(static_cast<double>(lower));
  return {.others = std::max(others, 0.0),
          .blank_logit = of_blank,
          .label_logit = label == blank ? of_blank : of_label};
}

void read_given_arcs(const StoredRows& rows, const LogProbs& log_probs, const SavedCells& cells) {
  const Batch& batch = rows.batch;
  const RowPlan plan = plan_rows(batch, Rows::without_padding, rows.context);
  for_each_task(plan, Order::forwards, [&](const RowTask& task, int /*worker*/) {
    const RowLocator locator(rows.logits, batch, task.b);
    LogProbsWriter writer(rows.kernels.finish_log_probs, batch, rows.options, log_probs, cells,
                          batch.first_real_cell(task.b) + task.begin);
    for_each_run(batch, task, 1, [&](const CellRun& cell) {
      const auto* arcs = static_cast<const float*>(locator.at(cell.t, cell.u));
      const std::int32_t label = batch.labels(task.b)[cell.u];
      writer.add(softmax_of(arcs, label, rows.options.blank), {arcs, token_arcs, 1, 0}, label,
                 cell.first);
    });
    writer.flush();
  });
}

}  // namespace

void forward_backward(const ConstTensorView& arcs, const transducer::Problem& problem,
                      const transducer::Passes& passes, const Context& context) {
  const Batch batch(problem);
  const StoredRows rows{arcs, batch, problem.options, context};
  const int threads = threads_for_rows(batch, batch.real_cells(), context);
  run_passes(
      {problem, batch, passes, /*wants_gradient=*/false, threads, context},
      {.log_probs = [&](const LogProbs& log_probs,
                        const SavedCells& cells) { read_given_arcs(rows, log_probs, cells); },
       // The caller has the rows, and makes their gradients from the lattice.
       .gradient = [](const ConstSavedCells& /*cells*/, std::span<const float> /*scales*/) {}});
}

void viterbi(const ConstTensorView& arcs, const transducer::Problem& problem,
             const TensorView& frames, const TensorView& posteriors, const Context& context) {
  const Batch batch(problem);
  align({arcs, batch, problem.options, context}, read_given_arcs, frames, posteriors);
}

}  // namespace wavetile::cpu
