#include "ops/lattice_passes.h"

#include "core/overlap.h"
#include "cpu/transducer/given_arcs.h"
#include "ops/transducer_checks.h"
#include "transducer/bounds.h"

namespace wavetile {
namespace {

transducer::Problem check_arcs(Checker& check, const ArcInputs& inputs, Index classes,
                               const RnntOptions& options) {
  const Argument& arcs = check.input("arcs", inputs.arcs, float32_only);
  check.rank(arcs, 2, "[cells, 2 + durations]");
  const Index cells = arcs.view.size(0);
  check.shape(arcs, {cells, transducer::token_logits + std::ssize(options.durations)},
              "with a label, a blank and the durations in each row");
  if (!is_contiguous(arcs.view)) check.fail("arcs must be contiguous");
  return check_problem(check, {.shape = {cells, classes}, .classes = "arcs"},
                       {inputs.targets, inputs.logit_lengths, inputs.target_lengths}, options);
}

/// The work is planned for the rows that are read, and not for the logits that they came from.
transducer::Problem with_short_rows(transducer::Problem problem) {
  problem.geometry.classes = transducer::token_logits;
  return problem;
}

void check_joiner(Checker& check, const cpu::RemoteJoiner& joiner) {
  TensorView cells = joiner.cells;
  constexpr DType int64_only[] = {DType::int64};
  for (const Argument* each : {&check.input("hidden_norms", joiner.hidden_norms, float32_only),
                               &check.output("cells", cells, int64_only)}) {
    check.shape(*each, {joiner.arcs.size(0)}, "one value for each row of arcs");
    if (!is_contiguous(each->view)) check.fail(each->name, " must be contiguous");
  }
}

constexpr std::string_view lattice_reason = "a cell for each row of arcs";

}  // namespace

void forward_backward(const ArcInputs& inputs, std::int64_t classes, TensorView costs,
                      std::optional<TensorView> lattice, std::optional<double> skip_below,
                      const RnntOptions& options, const Context& context) {
  Checker check("forward_backward", &BackendTable::rnnt_loss, context);
  const transducer::Problem problem = check_arcs(check, inputs, classes, options);
  const transducer::Passes passes = check_passes(
      check, problem, {.costs = costs, .lattice_to_save = lattice, .skip_below = skip_below},
      lattice_reason);
  if (check.can_run())
    cpu::forward_backward(inputs.arcs, with_short_rows(problem), passes, context);
}

void viterbi(const ArcInputs& inputs, std::int64_t classes, TensorView frames,
             TensorView posteriors, const AlignOptions& options, const Context& context) {
  Checker check("viterbi", &BackendTable::rnnt_align, context);
  const transducer::Problem problem = check_arcs(check, inputs, classes, as_loss_options(options));
  check_alignment(check, problem, frames, posteriors);
  if (check.can_run())
    cpu::viterbi(inputs.arcs, with_short_rows(problem), frames, posteriors, context);
}

std::int64_t bounded_forward_backward(const ArcInputs& inputs, std::int64_t classes,
                                      const cpu::RemoteJoiner& joiner, TensorView costs,
                                      std::optional<TensorView> lattice,
                                      std::optional<double> skip_below, const RnntOptions& options,
                                      const Context& context) {
  Checker check("bounded_forward_backward", &BackendTable::joint_rnnt_loss, context);
  const transducer::Problem problem = check_arcs(check, inputs, classes, options);
  check_joiner(check, joiner);
  const transducer::Passes passes = check_passes(
      check, problem, {.costs = costs, .lattice_to_save = lattice, .skip_below = skip_below},
      lattice_reason);
  return check.can_run() ? cpu::bounded_forward_backward(joiner, problem, passes, context) : 0;
}

void bounded_viterbi(const ArcInputs& inputs, std::int64_t classes, const cpu::RemoteJoiner& joiner,
                     const Alignment& results, const AlignOptions& options,
                     const Context& context) {
  Checker check("bounded_viterbi", &BackendTable::joint_rnnt_align, context);
  const transducer::Problem problem = check_arcs(check, inputs, classes, as_loss_options(options));
  check_joiner(check, joiner);
  const Alignment located = check_joint_alignment(check, problem, results);
  if (check.can_run()) cpu::bounded_viterbi(joiner, problem, located, context);
}

}  // namespace wavetile
