#include "wavetile/joint_rnnt_loss.h"

#include <vector>

#include "core/arithmetic.h"
#include "cpu/backend.h"
#include "ops/rnnt_checks.h"

namespace wavetile {
namespace {

void check_joiner(const Checker& check, const JointInputs& inputs) {
  const Argument encoder_out{"encoder_out", inputs.encoder_out};
  const Argument predictor_out{"predictor_out", inputs.predictor_out};
  const Argument weight{"weight", inputs.weight};
  for (const Argument& tensor : {encoder_out, predictor_out, weight}) {
    check.input(tensor, float_dtypes);
    check.same_dtype(tensor, encoder_out);
  }
  check.rank(encoder_out, 3, "[B, T, D]");
  check.rank(predictor_out, 3, "[B, U+1, D]");
  check.rank(weight, 2, "[V, D]");
  const Index features = encoder_out.view.size(2);
  check.shape(predictor_out, {encoder_out.view.size(0), predictor_out.view.size(1), features},
              "since B and D are those of encoder_out");
  check.shape(weight, {weight.view.size(0), features}, "since D is the last axis of encoder_out");
  if (!inputs.bias) return;
  const Argument bias{"bias", *inputs.bias};
  const std::array bias_dtypes{DType::float32, weight.view.dtype()};
  check.input(bias, std::span(bias_dtypes).first(weight.view.dtype() == DType::float32 ? 1 : 2));
  check.shape(bias, {weight.view.size(0)}, "one value for each row of weight");
}

void check_options(const Checker& check, const JointOptions& options) {
  if (options.activation > JointActivation::tanh) {
    check.fail("activation is ", static_cast<int>(options.activation),
               "; it must be none, relu or tanh");
  }
  if (options.skip_below && !(*options.skip_below >= 0 && *options.skip_below <= 1)) {
    check.fail("skip_below is ", *options.skip_below, "; it must be from 0 to 1");
  }
}

/// Checks a call's inputs, and then its outputs one by one.
class CheckedCall {
 public:
  CheckedCall(const JointInputs& inputs, const JointOptions& options, const Context& context)
      : call_(checked(inputs, options, context)),
        taken_{{"encoder_out", inputs.encoder_out},
               {"predictor_out", inputs.predictor_out},
               {"weight", inputs.weight}} {
    if (inputs.bias) taken_.push_back({"bias", *inputs.bias});
  }

  const cpu::JointCall& call() const { return call_; }

  void writes_costs(const TensorView& costs) {
    check_costs_shape(check_, {"costs", costs}, call_.transcripts, call_.loss.reduction);
    writes("costs", costs);
  }

  void writes_lattice(const TensorView& lattice) {
    check_lattice(check_, {"lattice", lattice}, call_.transcripts, lattice_reason);
    writes("lattice", lattice);
  }

  void reads(const ConstTensorView& lattice, const ConstTensorView& grad_costs) {
    check_lattice(check_, {"lattice", lattice}, call_.transcripts, lattice_reason);
    check_costs_shape(check_, {"grad_costs", grad_costs}, call_.transcripts, call_.loss.reduction);
    taken_.push_back({"lattice", lattice});
    taken_.push_back({"grad_costs", grad_costs});
  }

  void writes_gradients(const JointGradients& gradients) {
    const JointInputs& inputs = call_.inputs;
    writes_gradient("grad_encoder_out", gradients.encoder_out, {"encoder_out", inputs.encoder_out});
    writes_gradient("grad_predictor_out", gradients.predictor_out,
                    {"predictor_out", inputs.predictor_out});
    writes_gradient("grad_weight", gradients.weight, {"weight", inputs.weight});
    if (inputs.bias) {
      writes_gradient("grad_bias", gradients.bias, {"bias", *inputs.bias});
    } else if (gradients.bias) {
      check_.fail("grad_bias is given, but there is no bias");
    }
  }

 private:
  static constexpr std::string_view lattice_reason = "as joint_lattice_shape gives";

  struct Tensor {
    std::string_view name;
    ConstTensorView view;
  };

  cpu::JointCall checked(const JointInputs& inputs, const JointOptions& options,
                         const Context& context) const {
    check_.cpu_context(context);
    check_options(check_, options);
    check_joiner(check_, inputs);
    Dims shape = joint_lattice_shape(inputs);
    shape[3] = inputs.weight.size(0);
    // The lattice has a cell for each frame and position, though no input is of that size.
    const Dims cells{shape[0], shape[1], shape[2]};
    check_.input({"the lattice", {&shape, DType::float32, cells, {0, 0, 0}}}, float32_only);
    const RnntInputs transcripts{{nullptr, DType::float32, shape},
                                 inputs.targets,
                                 inputs.logit_lengths,
                                 inputs.target_lengths};
    const RnntOptions loss{.blank = options.blank,
                           .clamp = options.clamp,
                           .reduction = options.reduction,
                           .fastemit_lambda = options.fastemit_lambda,
                           .delay_penalty = options.delay_penalty,
                           .one_sym_per_frame = options.one_sym_per_frame};
    const LatticeAxes axes{{"encoder_out", 1}, {"predictor_out", 1}, "weight"};
    return {inputs,
            transcripts,
            check_transcripts(check_, transcripts, loss, axes, context),
            options.activation,
            options.skip_below,
            context};
  }

  void writes_gradient(std::string_view name, const std::optional<TensorView>& gradient,
                       const Argument& input) {
    if (!gradient) return;
    check_.same_dtype_and_shape({name, *gradient}, input);
    writes(name, *gradient);
  }

  void writes(std::string_view name, const ConstTensorView& output) {
    check_.output({name, output}, float_dtypes);
    check_clear_of_indices(check_, {name, output}, call_.transcripts);
    for (const Tensor& other : taken_) check_.disjoint({name, output}, {other.name, other.view});
    taken_.push_back({name, output});
  }

  Checker check_{"joint_rnnt_loss"};
  cpu::JointCall call_;
  std::vector<Tensor> taken_;  // What an output must not overlap.
};

}  // namespace

void joint_rnnt_loss(const JointInputs& inputs, TensorView costs, const JointGradients& gradients,
                     const JointOptions& options, const Context& context) {
  CheckedCall checked(inputs, options, context);
  checked.writes_costs(costs);
  checked.writes_gradients(gradients);
  if (gradients.encoder_out || gradients.predictor_out || gradients.weight || gradients.bias) {
    cpu::joint_loss_and_grad(checked.call(), costs, gradients);
  } else {
    cpu::joint_forward(checked.call(), costs, nullptr);
  }
}

Dims joint_lattice_shape(const JointInputs& inputs) {
  return {inputs.encoder_out.size(0), inputs.encoder_out.size(1), inputs.predictor_out.size(1),
          rnnt_lattice_width};
}

void joint_rnnt_loss_forward(const JointInputs& inputs, TensorView costs, TensorView lattice,
                             const JointOptions& options, const Context& context) {
  CheckedCall checked(inputs, options, context);
  checked.writes_costs(costs);
  checked.writes_lattice(lattice);
  cpu::joint_forward(checked.call(), costs, lattice.data());
}

void joint_rnnt_loss_backward(const JointInputs& inputs, ConstTensorView lattice,
                              ConstTensorView grad_costs, const JointGradients& gradients,
                              const JointOptions& options, const Context& context) {
  CheckedCall checked(inputs, options, context);
  checked.reads(lattice, grad_costs);
  checked.writes_gradients(gradients);
  cpu::joint_backward(checked.call(), lattice.data(), grad_costs, gradients);
}

}  // namespace wavetile
