#include "wavetile/rnnt_loss.h"

#include "ops/transducer_checks.h"
#include "transducer/saved_cells.h"

namespace wavetile {
namespace {

void run(const RnntInputs& inputs, const transducer::Passes& wanted, std::optional<TensorView> grad,
         const RnntOptions& options, const Context& context) {
  Checker check("rnnt_loss", &BackendTable::rnnt_loss, context);
  const auto [logits, problem] = check_stored_logits(check, inputs, options);
  const auto passes = check_passes(check, problem, wanted, "as rnnt_lattice_shape gives");
  if (grad) {
    check.same_dtype_and_shape(check.output("out", *grad, float_dtypes, Exemption::in_place),
                               logits);
  }
  if (!check.can_run()) return;
  if (grad || passes.lattice_to_save) {
    return check.backend().rnnt_loss(logits.view, problem, passes, grad, context);
  }
  // Nothing is written for the padding, so the back end need not see it.
  const transducer::Problem real = trimmed(problem);
  check.backend().rnnt_loss(rows_within(real.geometry, logits.view), real, passes, grad, context);
}

}  // namespace

void rnnt_loss(const RnntInputs& inputs, TensorView costs, std::optional<TensorView> grad,
               const RnntOptions& options, const Context& context) {
  run(inputs, {.costs = costs}, grad, options, context);
}

Dims rnnt_lattice_shape(const Dims& logits_shape, const RnntOptions& options) {
  Dims shape = logits_shape;
  if (shape.size() > 0)
    shape[shape.size() - 1] = transducer::lattice_width(std::ssize(options.durations));
  return shape;
}

void rnnt_loss_forward(const RnntInputs& inputs, TensorView costs, TensorView lattice,
                       const RnntOptions& options, const Context& context) {
  run(inputs, {.costs = costs, .lattice_to_save = lattice}, std::nullopt, options, context);
}

void rnnt_loss_backward(const RnntInputs& inputs, ConstTensorView lattice,
                        ConstTensorView grad_costs, TensorView grad, const RnntOptions& options,
                        const Context& context) {
  run(inputs, {.saved_lattice = lattice, .grad_costs = grad_costs}, grad, options, context);
}

}  // namespace wavetile
