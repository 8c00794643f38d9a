// joint_rnnt_loss and joint_rnnt_align, which share their checks.
#include "core/host_access.h"
#include "ops/transducer_checks.h"
#include "transducer/saved_cells.h"

namespace wavetile {
namespace {

void check_options(const Checker& check, const JointOptions& options) {
  check.activation(options.activation, options.alpha, joiner_activations);
  if (!(options.dropout >= 0 && options.dropout <= 1)) {
    check.fail("dropout is ", options.dropout, "; it must be from 0 to 1");
  }
  if (options.dropout > 0 && !options.seed) {
    check.fail("dropout is ", options.dropout,
               ", but there is no seed; give each training step a new one");
  }
  if (options.skip_below && !(*options.skip_below >= 0 && *options.skip_below <= 1)) {
    check.fail("skip_below is ", *options.skip_below, "; it must be from 0 to 1");
  }
}

/// The joiner's own tensors, which the constructor checks.
struct JoinerTensors {
  JoinerTensors(Checker& check, const JointInputs& inputs)
      : encoder_out(check.input("encoder_out", inputs.encoder_out, float_dtypes)),
        predictor_out(check.input("predictor_out", inputs.predictor_out, float_dtypes)),
        weight(check.input("weight", inputs.weight, float_dtypes)) {
    check.same_dtype(predictor_out, encoder_out);
    check.same_dtype(weight, encoder_out);
    check.rank(encoder_out, 3, "[B, T, D]");
    check.rank(predictor_out, 3, "[B, U+1, D]");
    check.rank(weight, 2, "[V, D]");
    const Index features = encoder_out.view.size(2);
    check.shape(predictor_out, {encoder_out.view.size(0), predictor_out.view.size(1), features},
                "since B and D are those of encoder_out");
    check.shape(weight, {weight.view.size(0), features}, "since D is the last axis of encoder_out");
    if (!inputs.bias) return;
    bias = &check.input("bias", *inputs.bias, float32_or(weight.view.dtype()));
    check.shape(*bias, {weight.view.size(0)}, "one value for each row of weight");
  }

  /// Returns `gradients` with their devices known.
  JointGradients check_gradients(Checker& check, JointGradients gradients) const {
    const auto check_one = [&](std::string_view name, std::optional<TensorView>& gradient,
                               const Argument* input) {
      if (!gradient) return;
      if (input == nullptr) check.fail(name, " is given, but there is no bias");
      check.same_dtype_and_shape(check.output(name, *gradient, float_dtypes), *input);
    };
    check_one("grad_encoder_out", gradients.encoder_out, &encoder_out);
    check_one("grad_predictor_out", gradients.predictor_out, &predictor_out);
    check_one("grad_weight", gradients.weight, &weight);
    check_one("grad_bias", gradients.bias, bias);
    return gradients;
  }

  /// Without the frames and positions that no utterance of the `trimmed` problem has.
  transducer::Joiner joiner(const transducer::Problem& real, const JointOptions& options) const {
    return {first_along(encoder_out.view, 1, real.geometry.padded_frames),
            first_along(predictor_out.view, 1, real.geometry.padded_width),
            weight.view,
            bias != nullptr ? std::optional(bias->view) : std::nullopt,
            options.activation,
            options.alpha,
            transducer::Dropout(options.dropout, options.seed.value_or(0))};
  }

  const Argument& encoder_out;
  const Argument& predictor_out;
  const Argument& weight;
  const Argument* bias = nullptr;
};

transducer::Problem check_joint_problem(Checker& check, const JointInputs& inputs,
                                        const JointOptions& options,
                                        Index max_frames = std::numeric_limits<Index>::max()) {
  Dims shape = joint_lattice_shape(inputs);
  shape[3] = inputs.weight.size(0);
  // The lattice has a cell for each frame and position, though no input is of that size.
  check.size("the lattice", {shape[0], shape[1], shape[2]}, {0, 0, 0});
  return check_problem(check,
                       {shape,
                        {"encoder_out", 1},
                        {"predictor_out", 1},
                        "weight",
                        inputs.weight.size(1),
                        max_frames},
                       {inputs.targets, inputs.logit_lengths, inputs.target_lengths},
                       {.blank = options.blank,
                        .clamp = options.clamp,
                        .reduction = options.reduction,
                        .fastemit_lambda = options.fastemit_lambda,
                        .delay_penalty = options.delay_penalty,
                        .one_sym_per_frame = options.one_sym_per_frame,
                        .durations = options.durations,
                        .sigma = options.sigma});
}

void run(const JointInputs& inputs, const transducer::Passes& wanted,
         const JointGradients& wanted_gradients, const JointOptions& options,
         const Context& context) {
  Checker check("joint_rnnt_loss", &BackendTable::joint_rnnt_loss, context);
  check_options(check, options);
  const JoinerTensors operands(check, inputs);
  const transducer::Problem problem = check_joint_problem(check, inputs, options);
  auto passes = check_passes(check, problem, wanted, "as joint_lattice_shape gives");
  passes.skip_below = options.skip_below;
  const JointGradients gradients = operands.check_gradients(check, wanted_gradients);
  if (!check.can_run()) return;
  const transducer::Problem real = trimmed(problem);
  check.backend().joint_rnnt_loss(operands.joiner(real, options), packed(real), passes, gradients,
                                  context);
}

}  // namespace

void joint_rnnt_loss(const JointInputs& inputs, TensorView costs, const JointGradients& gradients,
                     const JointOptions& options, const Context& context) {
  run(inputs, {.costs = costs}, gradients, options, context);
}

Dims joint_lattice_shape(const JointInputs& inputs, const JointOptions& options) {
  return {inputs.encoder_out.size(0), inputs.encoder_out.size(1), inputs.predictor_out.size(1),
          transducer::lattice_width(std::ssize(options.durations))};
}

void joint_rnnt_loss_forward(const JointInputs& inputs, TensorView costs, TensorView lattice,
                             const JointOptions& options, const Context& context) {
  run(inputs, {.costs = costs, .lattice_to_save = lattice}, {}, options, context);
}

void joint_rnnt_loss_backward(const JointInputs& inputs, ConstTensorView lattice,
                              ConstTensorView grad_costs, const JointGradients& gradients,
                              const JointOptions& options, const Context& context) {
  run(inputs, {.saved_lattice = lattice, .grad_costs = grad_costs}, gradients, options, context);
}

void joint_rnnt_align(const JointInputs& inputs, const Alignment& results,
                      const JointAlignOptions& options, const Context& context) {
  Checker check("joint_rnnt_align", &BackendTable::joint_rnnt_align, context);
  const JointOptions of_loss{.blank = options.blank,
                             .activation = options.activation,
                             .one_sym_per_frame = options.one_sym_per_frame,
                             .alpha = options.alpha,
                             .durations = options.durations,
                             .sigma = options.sigma};
  check_options(check, of_loss);
  const JoinerTensors operands(check, inputs);
  const transducer::Problem problem =
      check_joint_problem(check, inputs, of_loss, INT32_MAX /* The type of `starts`. */);
  const Alignment located = check_joint_alignment(check, problem, results);
  if (!check.can_run()) return;
  const transducer::Problem real = trimmed(problem);
  check.backend().joint_rnnt_align(operands.joiner(real, of_loss), packed(real), located, context);
}

}  // namespace wavetile
