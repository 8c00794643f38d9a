#include "ops/lattice_passes.h"

#include "core/overlap.h"
#include "ops/transducer_checks.h"

namespace wavetile {
namespace {

transducer::Problem check_arcs(Checker& check, const ArcInputs& inputs, Index classes,
                               const RnntOptions& options) {
  const Argument& arcs = check.input("arcs", inputs.arcs, float32_only);
  check.rank(arcs, 2, "[cells, 2 + durations]");
  const Index cells = arcs.view.size(0);
  check.shape(arcs, {cells, cpu::token_arcs + std::ssize(options.durations)},
              "with a label, a blank and the durations in each row");
  if (!is_contiguous(arcs.view)) check.fail("arcs must be contiguous");
  transducer::Problem problem =
      check_problem(check, {.shape = {cells, classes}, .classes = "arcs"},
                    {inputs.targets, inputs.logit_lengths, inputs.target_lengths}, options);
  // The work is planned for the rows that are read, and not for the logits that they came from.
  problem.geometry.classes = cpu::token_arcs;
  return problem;
}

}  // namespace

void forward_backward(const ArcInputs& inputs, std::int64_t classes, TensorView costs,
                      std::optional<TensorView> lattice, std::optional<double> skip_below,
                      const RnntOptions& options, const Context& context) {
  Checker check("forward_backward", &BackendTable::rnnt_loss, context);
  const transducer::Problem problem = check_arcs(check, inputs, classes, options);
  const transducer::Passes passes = check_passes(
      check, problem, {.costs = costs, .lattice_to_save = lattice, .skip_below = skip_below},
      "a cell for each row of arcs");
  if (check.can_run()) cpu::forward_backward(inputs.arcs, problem, passes, context);
}

void viterbi(const ArcInputs& inputs, std::int64_t classes, TensorView frames,
             TensorView posteriors, const AlignOptions& options, const Context& context) {
  Checker check("viterbi", &BackendTable::rnnt_align, context);
  const transducer::Problem problem = check_arcs(check, inputs, classes, as_loss_options(options));
  check_alignment(check, inputs.targets.shape(), frames, posteriors);
  if (check.can_run()) cpu::viterbi(inputs.arcs, problem, frames, posteriors, context);
}

}  // namespace wavetile
