#include "wavetile/rnnt_loss.h"

#include <cmath>

#include "core/overlap.h"
#include "core/strided.h"
#include "ops/backends.h"
#include "ops/checks.h"

namespace wavetile {
namespace {

// Kernels hold a class in a 32-bit lane, and count a vector past the last one.
constexpr Index max_classes = Index{1} << 30;

bool is_packed(const RnntInputs& inputs) { return inputs.logits.rank() == 2; }

// Where torchaudio refuses the same mistake, the message contains its phrase.
void check_shapes(const Checker& check, const RnntInputs& inputs) {
  const auto& [logits, targets, logit_lengths, target_lengths] = inputs;
  check.input({"logits", logits}, float_dtypes);
  check.input({"targets", targets}, index_dtypes);
  check.input({"logit_lengths", logit_lengths}, index_dtypes);
  check.input({"target_lengths", target_lengths}, index_dtypes);
  if (!is_packed(inputs)) check.rank({"logits", logits}, 4, "[B, T, U+1, V], or packed [rows, V]");
  check.rank({"targets", targets}, 2, "[B, U]");
  check.rank({"logit_lengths", logit_lengths}, 1, "[B]");
  check.rank({"target_lengths", target_lengths}, 1, "[B]");

  const Argument model =
      is_packed(inputs) ? Argument{"targets", targets} : Argument{"logits", logits};
  for (const Argument& tensor : {Argument{"targets", targets},
                                 {"logit_lengths", logit_lengths},
                                 {"target_lengths", target_lengths}}) {
    if (tensor.view.size(0) != model.view.size(0)) {
      check.fail("batch dimension mismatch: ", tensor.name, " has ", tensor.view.size(0),
                 " utterances; it must have ", model.view.size(0), ", like ", model.name);
    }
  }
  if (logits.size(-1) > max_classes) {
    check.fail("logits has ", logits.size(-1), " classes; it must have at most ", max_classes);
  }
}

/// Returns the options with a non-negative blank.
RnntOptions checked_options(const Checker& check, RnntOptions options, Index classes) {
  if (options.blank < -classes || options.blank >= classes) {
    check.fail("blank must be within [", -classes, ", ", classes, "), since logits has ", classes,
               " classes; it is ", options.blank);
  }
  if (options.blank < 0) options.blank += classes;
  if (options.reduction > Reduction::mean) {
    check.fail("reduction should be one of none, sum or mean; it is ",
               static_cast<int>(options.reduction));
  }
  if (std::isnan(options.clamp)) check.fail("clamp is nan; it must be a number");
  if (!std::isfinite(options.fastemit_lambda) || options.fastemit_lambda < 0) {
    check.fail("fastemit_lambda is ", options.fastemit_lambda,
               "; it must be finite and not negative");
  }
  if (!std::isfinite(options.delay_penalty)) {
    check.fail("delay_penalty is ", options.delay_penalty, "; it must be finite");
  }
  return options;
}

void check_lengths(const Checker& check, const RnntInputs& inputs, Index b, Index frames,
                   Index labels) {
  if (frames < 1) {
    check.fail("utterance ", b, " has logit_lengths ", frames, "; it must be at least 1");
  }
  if (labels < 0) {
    check.fail("utterance ", b, " has target_lengths ", labels, "; it must not be negative");
  }
  if (labels > inputs.targets.size(1)) {
    check.fail("target length mismatch: utterance ", b, " has target_lengths ", labels,
               "; it must be at most ", inputs.targets.size(1), ", the width of targets");
  }
  if (is_packed(inputs)) return;
  if (frames > inputs.logits.size(1)) {
    check.fail("input length mismatch: utterance ", b, " has logit_lengths ", frames,
               "; it must be at most ", inputs.logits.size(1), ", the size of axis 1 of logits");
  }
  if (labels >= inputs.logits.size(2)) {
    check.fail("output length mismatch: utterance ", b, " has target_lengths ", labels,
               ", so axis 2 of logits needs U+1 = ", labels + 1, " entries; it has ",
               inputs.logits.size(2));
  }
}

void check_labels(const Checker& check, const RnntInputs& inputs, Index b, Index labels) {
  const ConstTensorView& targets = inputs.targets;
  const Index classes = inputs.logits.size(-1);
  for (Index u = 0; u < labels; ++u) {
    const Index label = read_index(targets, b * targets.stride(0) + u * targets.stride(1));
    if (label < 0 || label >= classes) {
      check.fail("utterance ", b, " has the label ", label, " at position ", u,
                 " of targets; labels must be within [0, ", classes, ")");
    }
  }
}

/// The checks that read values, which needs them in host memory.
void check_utterances(const Checker& check, const RnntInputs& inputs) {
  Index rows_used = 0;
  for (Index b = 0; b < inputs.targets.size(0); ++b) {
    const Index frames = read_index(inputs.logit_lengths, b * inputs.logit_lengths.stride(0));
    const Index labels = read_index(inputs.target_lengths, b * inputs.target_lengths.stride(0));
    check_lengths(check, inputs, b, frames, labels);
    check_labels(check, inputs, b, labels);
    if (!is_packed(inputs)) continue;
    const Index rows_left = inputs.logits.size(0) - rows_used;
    if (frames > rows_left / (labels + 1)) {
      check.fail("utterance ", b, " needs T(U+1) = ", frames, " x ", labels + 1,
                 " rows of the packed logits; only ", rows_left, " are left");
    }
    rows_used += frames * (labels + 1);
  }
  if (is_packed(inputs) && rows_used != inputs.logits.size(0)) {
    check.fail("the packed logits has ", inputs.logits.size(0), " rows; it must have ", rows_used,
               ", the sum of T(U+1)");
  }
}

/// Everything that the three entry points share. Returns the options for the back end.
RnntOptions check_problem(const Checker& check, const RnntInputs& inputs,
                          const RnntOptions& options, const Context& context) {
  check.context(context);
  check_shapes(check, inputs);
  const RnntOptions checked = checked_options(check, options, inputs.logits.size(-1));
  check_utterances(check, inputs);
  return checked;
}

void check_costs_shape(const Checker& check, const Argument& costs, const RnntInputs& inputs,
                       Reduction reduction) {
  if (reduction == Reduction::none) {
    check.shape(costs, {inputs.targets.size(0)}, "one value for each utterance");
  } else if (costs.view.element_count() != 1) {
    check.shape(costs, {}, "one value for the batch");
  }
}

void check_clear_of_indices(const Checker& check, const Argument& output,
                            const RnntInputs& inputs) {
  check.disjoint(output, {"targets", inputs.targets});
  check.disjoint(output, {"logit_lengths", inputs.logit_lengths});
  check.disjoint(output, {"target_lengths", inputs.target_lengths});
}

void check_costs(const Checker& check, const Argument& costs, const RnntInputs& inputs,
                 Reduction reduction) {
  check.output(costs, float32_only);
  check_costs_shape(check, costs, inputs, reduction);
  check.disjoint(costs, {"logits", inputs.logits});
  check_clear_of_indices(check, costs, inputs);
}

void check_gradient(const Checker& check, const Argument& grad, const RnntInputs& inputs) {
  check.output(grad, float_dtypes);
  check.same_dtype_and_shape(grad, {"logits", inputs.logits});
  check.same_or_disjoint(grad, {"logits", inputs.logits});
  check_clear_of_indices(check, grad, inputs);
}

void check_lattice(const Checker& check, const Argument& lattice, const RnntInputs& inputs) {
  const Dims shape = rnnt_lattice_shape(inputs.logits.shape());
  check.input(lattice, float32_only);
  check.shape(lattice, shape, "as rnnt_lattice_shape gives");
  if (!is_contiguous(lattice.view)) {
    check.fail("lattice has strides ", lattice.view.strides(), "; it must be contiguous");
  }
}

}  // namespace

void rnnt_loss(const RnntInputs& inputs, TensorView costs, std::optional<TensorView> grad,
               const RnntOptions& options, const Context& context) {
  const Checker check("rnnt_loss");
  const RnntOptions checked = check_problem(check, inputs, options, context);
  check_costs(check, {"costs", costs}, inputs, options.reduction);
  if (!grad) {
    find_backend(context)->rnnt_forward(inputs, costs, nullptr, checked, context);
    return;
  }
  check_gradient(check, {"out", *grad}, inputs);
  check.disjoint({"out", *grad}, {"costs", costs});
  find_backend(context)->rnnt_loss_and_grad(inputs, costs, *grad, checked, context);
}

Dims rnnt_lattice_shape(const Dims& logits_shape) {
  Dims shape = logits_shape;
  if (shape.size() > 0) shape[shape.size() - 1] = rnnt_lattice_width;
  return shape;
}

void rnnt_loss_forward(const RnntInputs& inputs, TensorView costs, TensorView lattice,
                       const RnntOptions& options, const Context& context) {
  const Checker check("rnnt_loss");
  const RnntOptions checked = check_problem(check, inputs, options, context);
  check_costs(check, {"costs", costs}, inputs, options.reduction);
  check_lattice(check, {"lattice", lattice}, inputs);
  check.disjoint({"lattice", lattice}, {"logits", inputs.logits});
  check.disjoint({"lattice", lattice}, {"costs", costs});
  check_clear_of_indices(check, {"lattice", lattice}, inputs);
  find_backend(context)->rnnt_forward(inputs, costs, lattice.data(), checked, context);
}

void rnnt_loss_backward(const RnntInputs& inputs, ConstTensorView lattice,
                        ConstTensorView grad_costs, TensorView grad, const RnntOptions& options,
                        const Context& context) {
  const Checker check("rnnt_loss");
  const RnntOptions checked = check_problem(check, inputs, options, context);
  check_lattice(check, {"lattice", lattice}, inputs);
  check.input({"grad_costs", grad_costs}, float32_only);
  check_costs_shape(check, {"grad_costs", grad_costs}, inputs, options.reduction);
  check_gradient(check, {"out", grad}, inputs);
  check.disjoint({"out", grad}, {"lattice", lattice});
  check.disjoint({"out", grad}, {"grad_costs", grad_costs});
  find_backend(context)->rnnt_backward(inputs, lattice.data(), grad_costs, grad, checked, context);
}

}  // namespace wavetile
