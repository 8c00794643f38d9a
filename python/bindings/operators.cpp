#include "call.h"

namespace wavetile::python {
namespace {

void call_asin_grad(nb::handle y, nb::handle dy, nb::handle out, Word backend, int threads) {
  Call call("asin_grad", backend, threads);
  const ConstTensorView y_view = call.input("y", y, float_dtypes);
  const ConstTensorView dy_view = call.input("dy", dy, float_dtypes);
  call.run(asin_grad, y_view, dy_view, call.output("out", out, float_dtypes));
}

void call_sigmoid(nb::handle x, Word rounding, Word backend, int threads) {
  Call call("sigmoid_", backend, threads);
  const auto mode = call.choose<Rounding>(
      "rounding", rounding, {{"trunc", Rounding::trunc}, {"nearest", Rounding::nearest}});
  call.run(sigmoid_, call.output("x", x, sigmoid_dtypes), mode);
}

void call_matmul(nb::handle a, nb::handle b, nb::handle bias, nb::handle out,
                 std::optional<Word> activation, float alpha, Word backend, int threads) {
  Call call("matmul", backend, threads);
  MatmulOptions options{.alpha = alpha};
  if (activation) {
    options.activation = call.choose<Activation>("activation", *activation,
                                                 {{"leaky_relu", Activation::leaky_relu},
                                                  {"abs", Activation::abs},
                                                  {"sinh", Activation::sinh}});
  }
  const ConstTensorView a_view = call.input("a", a, float_dtypes);
  const ConstTensorView b_view = call.input("b", b, float_dtypes);
  const auto bias_view = call.optional_input("bias", bias, float32_only);
  call.run(matmul, a_view, b_view, bias_view, call.output("out", out, float32_only), options);
}

}  // namespace

void bind_operators(nb::module_& module) {
  using nb::literals::operator""_a;
  module.def("are_in_host_memory", are_in_host_memory);
  module.def("asin_grad", call_asin_grad);
  module.def("sigmoid_", call_sigmoid);
  module.def("matmul", call_matmul, "a"_a, "b"_a, "bias"_a.none(), "out"_a, "activation"_a.none(),
             "alpha"_a, "backend"_a, "threads"_a);
}

}  // namespace wavetile::python
