#include "cpu/transducer/given_arcs.h"

#include <cmath>

#include "cpu/transducer/passes.h"
#include "cpu/transducer/rnnt_align.h"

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

void read_given_arcs(const StoredRows& rows, const LogProbs& log_probs, const SavedCells& cells) {
  const Batch& batch = rows.batch;
  const RowPlan plan = plan_rows(batch, Rows::without_padding, rows.context);
  for_each_task(plan, Order::forwards, [&](const RowTask& task, int /*worker*/) {
    const RowLocator locator(rows.logits, batch, task.b);
    LogProbsWriter writer(rows.kernels.finish_log_probs, batch, rows.options, log_probs, cells,
                          batch.first_real_cell(task.b) + task.begin);
    for_each_run(batch, task, 1, [&](const CellRun& cell) {
      add_given_arcs(writer, static_cast<const float*>(locator.at(cell.t, cell.u)),
                     batch.labels(task.b)[cell.u], rows.options.blank, cell.first);
    });
    writer.flush();
  });
}

}  // namespace

void add_given_arcs(LogProbsWriter& writer, const float* arcs, std::int32_t label, Index blank,
                    Index cell) {
  writer.add(softmax_of(arcs, label, blank), {arcs, token_logits, blank_logit, label_logit}, label,
             cell);
}

int threads_for_arcs(const Batch& batch, const Context& context) {
  // About 10 microseconds of the lattice pass.
  constexpr Index cells_per_thread = 512;
  return threads_for(batch.real_cells(), cells_per_thread, context);
}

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

}  // namespace wavetile::cpu
