#include <nanobind/stl/tuple.h>

#include "call.h"

namespace wavetile::python {
namespace {

Reduction choose_reduction(const Call& call, Word word) {
  return call.choose<Reduction>(
      "reduction", word,
      {{"none", Reduction::none}, {"sum", Reduction::sum}, {"mean", Reduction::mean}});
}

RnntInputs rnnt_inputs(Call& call, const nb::tuple& tensors) {
  return {call.input("logits", tensors[0], float_dtypes),
          call.input("targets", tensors[1], index_dtypes),
          call.input("logit_lengths", tensors[2], index_dtypes),
          call.input("target_lengths", tensors[3], index_dtypes)};
}

/// RnntOptions' fields in order, and then the back end.
using RnntSettings = std::tuple<std::int64_t, float, Word, bool, double, double, bool, Word>;

/// The arguments that the loss's three entry points share.
struct RnntCall : Call {
  RnntCall(const nb::tuple& tensors, const RnntSettings& settings, int threads)
      : Call("rnnt_loss", std::get<7>(settings), threads),
        options{std::get<0>(settings),
                std::get<1>(settings),
                choose_reduction(*this, std::get<2>(settings)),
                std::get<3>(settings),
                std::get<4>(settings),
                std::get<5>(settings),
                std::get<6>(settings)},
        inputs(rnnt_inputs(*this, tensors)) {}

  RnntOptions options;
  RnntInputs inputs;
};

void call_rnnt_loss(const nb::tuple& tensors, nb::handle costs, nb::handle grad,
                    const RnntSettings& settings, int threads) {
  RnntCall call(tensors, settings, threads);
  call.run(rnnt_loss, call.inputs, call.output("costs", costs, float32_only),
           call.optional_output("out", grad, float_dtypes), call.options);
}

void call_rnnt_forward(const nb::tuple& tensors, nb::handle costs, nb::handle lattice,
                       const RnntSettings& settings, int threads) {
  RnntCall call(tensors, settings, threads);
  call.run(rnnt_loss_forward, call.inputs, call.output("costs", costs, float32_only),
           call.output("lattice", lattice, float32_only), call.options);
}

void call_rnnt_backward(const nb::tuple& tensors, nb::handle lattice, nb::handle grad_costs,
                        nb::handle grad, const RnntSettings& settings, int threads) {
  RnntCall call(tensors, settings, threads);
  call.run(rnnt_loss_backward, call.inputs, call.input("lattice", lattice, float32_only),
           call.input("grad_costs", grad_costs, float32_only),
           call.output("out", grad, float_dtypes), call.options);
}

/// AlignOptions' fields in order, and then the back end.
using AlignSettings = std::tuple<std::int64_t, bool, bool, Word>;

void call_rnnt_align(const nb::tuple& tensors, nb::handle frames, nb::handle posteriors,
                     const AlignSettings& settings, int threads) {
  const auto [blank, fused_log_softmax, one_sym_per_frame, backend] = settings;
  Call call("rnnt_align", backend, threads);
  call.run(rnnt_align, rnnt_inputs(call, tensors), call.output("frames", frames, int32_only),
           call.output("posteriors", posteriors, float32_only),
           AlignOptions{blank, fused_log_softmax, one_sym_per_frame});
}

JointActivation choose_activation(const Call& call, std::optional<Word> word) {
  if (!word) return JointActivation::none;
  return call.choose<JointActivation>(
      "activation", *word, {{"tanh", JointActivation::tanh}, {"relu", JointActivation::relu}});
}

/// JointOptions' fields in order, and then the back end.
using JointSettings = std::tuple<std::int64_t, Word, std::optional<Word>, std::optional<double>,
                                 float, double, double, bool, Word>;

/// The arguments that the joiner's three entry points share.
struct JointCall : Call {
  JointCall(const nb::tuple& tensors, const JointSettings& settings, int threads)
      : Call("joint_rnnt_loss", std::get<8>(settings), threads),
        options{std::get<0>(settings),
                choose_reduction(*this, std::get<1>(settings)),
                choose_activation(*this, std::get<2>(settings)),
                std::get<3>(settings),
                std::get<4>(settings),
                std::get<5>(settings),
                std::get<6>(settings),
                std::get<7>(settings)},
        inputs{input("encoder_out", tensors[0], float_dtypes),
               input("predictor_out", tensors[1], float_dtypes),
               input("weight", tensors[2], float_dtypes),
               optional_input("bias", tensors[3], float_dtypes),
               input("targets", tensors[4], index_dtypes),
               input("logit_lengths", tensors[5], index_dtypes),
               input("target_lengths", tensors[6], index_dtypes)} {}

  JointGradients gradients(const nb::tuple& tensors) {
    return {optional_output("grad_encoder_out", tensors[0], float_dtypes),
            optional_output("grad_predictor_out", tensors[1], float_dtypes),
            optional_output("grad_weight", tensors[2], float_dtypes),
            optional_output("grad_bias", tensors[3], float_dtypes)};
  }

  JointOptions options;
  JointInputs inputs;
};

void call_joint_loss(const nb::tuple& tensors, nb::handle costs, const nb::tuple& gradients,
                     const JointSettings& settings, int threads) {
  JointCall call(tensors, settings, threads);
  call.run(joint_rnnt_loss, call.inputs, call.output("costs", costs, float32_only),
           call.gradients(gradients), call.options);
}

void call_joint_forward(const nb::tuple& tensors, nb::handle costs, nb::handle lattice,
                        const JointSettings& settings, int threads) {
  JointCall call(tensors, settings, threads);
  call.run(joint_rnnt_loss_forward, call.inputs, call.output("costs", costs, float32_only),
           call.output("lattice", lattice, float32_only), call.options);
}

void call_joint_backward(const nb::tuple& tensors, nb::handle lattice, nb::handle grad_costs,
                         const nb::tuple& gradients, const JointSettings& settings, int threads) {
  JointCall call(tensors, settings, threads);
  call.run(joint_rnnt_loss_backward, call.inputs, call.input("lattice", lattice, float32_only),
           call.input("grad_costs", grad_costs, float32_only), call.gradients(gradients),
           call.options);
}

}  // namespace

void bind_transducer(nb::module_& module) {
  using nb::literals::operator""_a;
  module.def("rnnt_loss", call_rnnt_loss, "tensors"_a, "costs"_a, "grad"_a.none(), "settings"_a,
             "threads"_a);
  module.def("rnnt_forward", call_rnnt_forward);
  module.def("rnnt_backward", call_rnnt_backward);
  module.def("rnnt_align", call_rnnt_align);
  module.def("joint_loss", call_joint_loss);
  module.def("joint_forward", call_joint_forward);
  module.def("joint_backward", call_joint_backward);
  module.attr("RNNT_LATTICE_WIDTH") = rnnt_lattice_width;
}

}  // namespace wavetile::python
