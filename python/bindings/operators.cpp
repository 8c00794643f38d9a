// Each function takes a back end, and then what its C++ namesake does. operand.h says what a tensor
// may be.
#include <nanobind/stl/optional.h>

#include "declarations.h"
#include "ops/slopes.h"
#include "ops/transducer_checks.h"

namespace wavetile::python {
namespace {

using Tensor = nb::handle;

void call_asin_grad(Backend backend, Tensor y, Tensor dy, Tensor out) {
  Call call("asin_grad", backend);
  const ConstTensorView y_view = call.input("y", y, float_dtypes);
  const ConstTensorView dy_view = call.input("dy", dy, float_dtypes);
  call.run(asin_grad, y_view, dy_view, call.output("out", out, float_dtypes));
}

void call_sigmoid(Backend backend, Tensor x, nb::handle rounding) {
  Call call("sigmoid_", backend);
  const auto mode = call.option<Rounding>("rounding", rounding);
  call.run(sigmoid_, call.output("x", x, sigmoid_dtypes), mode);
}

/// `slopes` may be None.
void call_matmul(Backend backend, Tensor a, Tensor b, Tensor bias, Tensor out, Tensor slopes,
                 const Declared<MatmulOptions>& declared) {
  Call call("matmul", backend);
  const MatmulOptions options = call.read(declared);
  const ConstTensorView a_view = call.input("a", a, float_dtypes);
  const ConstTensorView b_view = call.input("b", b, float_dtypes);
  const auto bias_view = call.optional_input("bias", bias, float_dtypes);
  const TensorView result = call.output("out", out, float_dtypes);
  if (const auto kept = call.optional_output("slopes", slopes, float_dtypes)) {
    return call.run(matmul_with_slopes, a_view, b_view, bias_view, result, *kept, options);
  }
  call.run(matmul, a_view, b_view, bias_view, result, options);
}

/// A call of a transducer operator, whose own tensors come between its inputs and its options.
template <class Inputs, class Options>
class TransducerCall : public Call {
 public:
  TransducerCall(std::string_view name, Backend backend, const Declared<Inputs>& inputs,
                 const Declared<Options>& options)
      : Call(name, backend), options_(read(options)), inputs_(read(inputs)) {}

  TensorView writes(std::string_view name, Tensor tensor) {
    return output(name, tensor, float32_only);
  }
  ConstTensorView reads(std::string_view name, Tensor tensor) {
    return input(name, tensor, float32_only);
  }

  JointGradients gradients(const nb::tuple& tensors) {
    return {optional_output("grad_encoder_out", tensors[0], float_dtypes),
            optional_output("grad_predictor_out", tensors[1], float_dtypes),
            optional_output("grad_weight", tensors[2], float_dtypes),
            optional_output("grad_bias", tensors[3], float_dtypes)};
  }

  Alignment alignment(const nb::tuple& tensors) {
    return {output("starts", tensors[0], int32_only), output("ends", tensors[1], int32_only),
            writes("log_probs", tensors[2]), writes("posteriors", tensors[3]),
            writes("costs", tensors[4])};
  }

  const Inputs& inputs() const { return inputs_; }

  template <class Function, class... Own>
  auto run(Function function, const Own&... own) const {
    return Call::run(function, inputs_, own..., options_);
  }

 private:
  Options options_;
  Inputs inputs_;
};

void call_rnnt_loss(Backend backend, const Declared<RnntInputs>& inputs, Tensor costs, Tensor grad,
                    const Declared<RnntOptions>& options) {
  TransducerCall call("rnnt_loss", backend, inputs, options);
  call.run(rnnt_loss, call.writes("costs", costs), call.optional_output("out", grad, float_dtypes));
}

void call_rnnt_loss_forward(Backend backend, const Declared<RnntInputs>& inputs, Tensor costs,
                            Tensor lattice, const Declared<RnntOptions>& options) {
  TransducerCall call("rnnt_loss", backend, inputs, options);
  call.run(rnnt_loss_forward, call.writes("costs", costs), call.writes("lattice", lattice));
}

void call_rnnt_loss_backward(Backend backend, const Declared<RnntInputs>& inputs, Tensor lattice,
                             Tensor grad_costs, Tensor grad, const Declared<RnntOptions>& options) {
  TransducerCall call("rnnt_loss", backend, inputs, options);
  call.run(rnnt_loss_backward, call.reads("lattice", lattice), call.reads("grad_costs", grad_costs),
           call.output("out", grad, float_dtypes));
}

void call_rnnt_align(Backend backend, const Declared<RnntInputs>& inputs, Tensor frames,
                     Tensor posteriors, const Declared<AlignOptions>& options) {
  TransducerCall call("rnnt_align", backend, inputs, options);
  call.run(rnnt_align, call.output("frames", frames, int32_only),
           call.writes("posteriors", posteriors));
}

void call_joint_rnnt_loss(Backend backend, const Declared<JointInputs>& inputs, Tensor costs,
                          const nb::tuple& gradients, const Declared<JointOptions>& options) {
  TransducerCall call("joint_rnnt_loss", backend, inputs, options);
  call.run(joint_rnnt_loss, call.writes("costs", costs), call.gradients(gradients));
}

void call_joint_rnnt_loss_forward(Backend backend, const Declared<JointInputs>& inputs,
                                  Tensor costs, Tensor lattice,
                                  const Declared<JointOptions>& options) {
  TransducerCall call("joint_rnnt_loss", backend, inputs, options);
  call.run(joint_rnnt_loss_forward, call.writes("costs", costs), call.writes("lattice", lattice));
}

void call_joint_rnnt_loss_backward(Backend backend, const Declared<JointInputs>& inputs,
                                   Tensor lattice, Tensor grad_costs, const nb::tuple& gradients,
                                   const Declared<JointOptions>& options) {
  TransducerCall call("joint_rnnt_loss", backend, inputs, options);
  call.run(joint_rnnt_loss_backward, call.reads("lattice", lattice),
           call.reads("grad_costs", grad_costs), call.gradients(gradients));
}

void call_joint_rnnt_align(Backend backend, const Declared<JointInputs>& inputs,
                           const nb::tuple& results, const Declared<JointAlignOptions>& options) {
  TransducerCall call("joint_rnnt_align", backend, inputs, options);
  call.run(joint_rnnt_align, call.alignment(results));
}

void call_lattice_loss(Backend backend, const Declared<LatticeInputs>& inputs, Tensor costs,
                       Tensor grad, const Declared<LatticeOptions>& options) {
  TransducerCall call("lattice_loss", backend, inputs, options);
  call.run(lattice_loss, call.writes("costs", costs),
           call.optional_output("grad", grad, float32_only));
}

void call_forward_backward(const Declared<ArcInputs>& inputs, std::int64_t classes, Tensor costs,
                           Tensor lattice, std::optional<double> skip_below,
                           const Declared<RnntOptions>& options) {
  TransducerCall call("forward_backward", Backend::cpu, inputs, options);
  call.run(forward_backward, classes, call.writes("costs", costs),
           call.optional_output("lattice", lattice, float32_only), skip_below);
}

void call_viterbi(const Declared<ArcInputs>& inputs, std::int64_t classes, Tensor frames,
                  Tensor posteriors, const Declared<AlignOptions>& options) {
  TransducerCall call("viterbi", Backend::cpu, inputs, options);
  call.run(viterbi, classes, call.output("frames", frames, int32_only),
           call.writes("posteriors", posteriors));
}

/// Calls `body` with the RemoteJoiner that has the fields and methods of a Python object.
template <class Options, class Body>
auto with_remote_joiner(TransducerCall<ArcInputs, Options>& call, nb::handle joiner,
                        const Body& body) {
  const auto bound = [joiner] {
    const WithGil gil;
    const nb::object layer = joiner.attr("bound")();
    return transducer::LogitError(nb::cast<Index>(layer[0]), nb::cast<float>(layer[1]),
                                  nb::cast<float>(layer[2]));
  };
  const auto score = [joiner](Index count) {
    const WithGil gil;
    joiner.attr("score")(count);
  };
  return body(
      cpu::RemoteJoiner{call.inputs().arcs, call.reads("hidden_norms", joiner.attr("hidden_norms")),
                        call.output("cells", joiner.attr("cells"), index_dtypes), bound, score});
}

std::int64_t call_bounded_forward_backward(const Declared<ArcInputs>& inputs, std::int64_t classes,
                                           nb::handle joiner, Tensor costs, Tensor lattice,
                                           std::optional<double> skip_below,
                                           const Declared<RnntOptions>& options) {
  TransducerCall call("bounded_forward_backward", Backend::cpu, inputs, options);
  return with_remote_joiner(call, joiner, [&](const cpu::RemoteJoiner& remote) {
    return call.run(bounded_forward_backward, classes, remote, call.writes("costs", costs),
                    call.optional_output("lattice", lattice, float32_only), skip_below);
  });
}

void call_bounded_viterbi(const Declared<ArcInputs>& inputs, std::int64_t classes,
                          nb::handle joiner, const nb::tuple& results,
                          const Declared<AlignOptions>& options) {
  TransducerCall call("bounded_viterbi", Backend::cpu, inputs, options);
  with_remote_joiner(call, joiner, [&](const cpu::RemoteJoiner& remote) {
    call.run(bounded_viterbi, classes, remote, call.alignment(results));
  });
}

/// Each name with its enumerator's number, which is also the Ascend operator's attribute.
nb::dict numbers_by_name(ActivationList activations) {
  nb::dict numbers;
  for (const NamedActivation& each : activations) {
    numbers[nb::cast(each.name)] = static_cast<int>(each.value);
  }
  return numbers;
}

/// None may be passed as any tensor or option, so that a call can refuse it by name.
template <class Parameter>
auto argument() {
  if constexpr (std::is_same_v<Parameter, nb::handle> ||
                std::is_same_v<Parameter, std::optional<double>>) {
    return nb::arg().none();
  } else {
    return nb::arg();
  }
}

template <class Result, class... Parameters>
void define(nb::module_& module, const char* name, Result (*function)(Parameters...)) {
  module.def(name, function, argument<Parameters>()...);
}

}  // namespace

void bind_operators(nb::module_& module) {
  define(module, "asin_grad", call_asin_grad);
  define(module, "sigmoid_", call_sigmoid);
  define(module, "matmul", call_matmul);
  define(module, "rnnt_loss", call_rnnt_loss);
  define(module, "rnnt_loss_forward", call_rnnt_loss_forward);
  define(module, "rnnt_loss_backward", call_rnnt_loss_backward);
  define(module, "rnnt_align", call_rnnt_align);
  define(module, "joint_rnnt_loss", call_joint_rnnt_loss);
  define(module, "joint_rnnt_loss_forward", call_joint_rnnt_loss_forward);
  define(module, "joint_rnnt_loss_backward", call_joint_rnnt_loss_backward);
  define(module, "joint_rnnt_align", call_joint_rnnt_align);
  define(module, "lattice_loss", call_lattice_loss);
  define(module, "forward_backward", call_forward_backward);
  define(module, "viterbi", call_viterbi);
  define(module, "bounded_forward_backward", call_bounded_forward_backward);
  define(module, "bounded_viterbi", call_bounded_viterbi);
  define(module, "uses_bounds", transducer::uses_bounds);
  module.attr("MATMUL_ACTIVATIONS") = numbers_by_name(matmul_activations);
  module.attr("JOINER_ACTIVATIONS") = numbers_by_name(joiner_activations);
  module.def("are_in_host_memory", are_in_host_memory);
  module.attr("RNNT_LATTICE_WIDTH") = rnnt_lattice_width;
  module.attr("MAX_RANK") = max_rank;
  module.attr("MAX_STEP_COUNT") = max_step_count;
  module.attr("SIZE_LIMIT_BITS") = size_limit_bits;
}

}  // namespace wavetile::python
