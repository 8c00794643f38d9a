#include "wavetile/lattice_loss.h"

#include "ops/transducer_checks.h"

namespace wavetile {
namespace {

void check_steps(const Checker& check, const std::vector<LatticeStep>& steps,
                 const Argument& scores) {
  if (steps.empty()) check.fail("steps is empty; it must have at least one pair");
  check_step_count(check, "steps", std::ssize(steps));
  for (const auto& [frames, labels] : steps) {
    if (frames < 0 || frames > max_step_frames || labels < 0 || labels > 1 ||
        frames + labels == 0) {
      check.fail("steps has (", frames, ", ", labels, "); a step takes from 0 to ", max_step_frames,
                 " frames and 0 or 1 labels, and not none of both");
    }
  }
  if (scores.view.size(-1) != std::ssize(steps)) {
    check.fail("scores has shape ", scores.view.shape(), "; its last axis must be ", steps.size(),
               ", one score for each of the steps");
  }
}

}  // namespace

void lattice_loss(const LatticeInputs& inputs, TensorView costs, std::optional<TensorView> grad,
                  const LatticeOptions& options, const Context& context) {
  Checker check("lattice_loss", &BackendTable::lattice_loss, context);
  const Argument& scores = check.input("scores", inputs.scores, float32_only);
  if (scores.view.rank() != 2) check.rank(scores, 4, "[B, T, U+1, A], or packed [cells, A]");
  check_steps(check, options.steps, scores);
  const transducer::Problem problem =
      check_problem(check,
                    {.shape = scores.view.shape(),
                     .frames = {"scores", 1},
                     .positions = {"scores", 2},
                     .classes = "scores",
                     .label_limit = "for the shape of scores"},
                    {std::nullopt, inputs.logit_lengths, inputs.target_lengths},
                    {.reduction = options.reduction});
  costs = *check_passes(check, problem, {.costs = costs}, "").costs;
  if (grad) check.same_dtype_and_shape(check.output("grad", *grad, float32_only), scores);
  if (!check.can_run()) return;
  // Without a gradient nothing is written for the padding, so the back end need not see it.
  const transducer::Problem seen = grad ? problem : trimmed(problem);
  check.backend().lattice_loss(rows_within(seen.geometry, scores.view), seen, options.steps, costs,
                               grad, context);
}

}  // namespace wavetile
