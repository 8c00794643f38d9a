#include "wavetile/matmul.h"

#include "ops/checks.h"

namespace wavetile {
namespace {

void check_factors(const Checker& check, const Argument& a, const Argument& b) {
  const Dims& shape = a.view.shape();
  check.same_dtype(b, a);
  if (shape.size() < 2) check.fail("a must be at least 2-D, [..., M, K]; it has shape ", shape);
  check.rank(b, 2, "[K, N]");
  if (a.view.size(-1) != b.view.size(0)) {
    check.fail("a has shape ", shape, " and b has shape ", b.view.shape(), "; it must be ",
               Dims{a.view.size(-1), b.view.size(1)}, ", since K is the last axis of a");
  }
  const Index depth = b.view.size(0);
  check.work(depth > 0 ? a.view.element_count() / depth : 0, b.view.size(1), depth, "K");
}

void check_options(const Checker& check, const MatmulOptions& options) {
  if (options.activation > Activation::sinh) {
    check.fail("activation is ", static_cast<int>(options.activation),
               "; it must be none, leaky_relu, abs or sinh");
  }
  check.slope(options.alpha);
}

}  // namespace

void matmul(ConstTensorView a, ConstTensorView b, std::optional<ConstTensorView> bias, TensorView c,
            const MatmulOptions& options, const Context& context) {
  Checker check("matmul", &BackendTable::matmul, context);
  check_options(check, options);
  const Argument& left = check.input("a", a, float_dtypes);
  const Argument& right = check.input("b", b, float_dtypes);
  check_factors(check, left, right);
  if (bias) {
    const Argument& addend = check.input("bias", *bias, float32_or(a.dtype()));
    check.shape(addend, {b.size(1)}, "one value for each column of b");
    bias = addend.view;
  }
  Dims product_shape = a.shape();
  product_shape[a.rank() - 1] = b.size(1);
  check.shape(check.output("out", c, float32_or(a.dtype())), product_shape, "which is [..., M, N]");
  if (check.can_run()) check.backend().matmul(left.view, right.view, bias, c, options, context);
}

}  // namespace wavetile
