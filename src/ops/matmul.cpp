#include "wavetile/matmul.h"

#include "core/overlap.h"
#include "ops/checks.h"
#include "ops/slopes.h"

namespace wavetile {
namespace {

void check_operands(const Checker& check, const Argument& a, const Argument& b) {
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

/// Sets the device of each view, and returns `c`.
const Argument& check_product(Checker& check, ConstTensorView& a, ConstTensorView& b,
                              std::optional<ConstTensorView>& bias, TensorView& c) {
  const Argument& left = check.input("a", a, float_dtypes);
  const Argument& right = check.input("b", b, float_dtypes);
  check_operands(check, left, right);
  a = left.view;
  b = right.view;
  if (bias) {
    const Argument& addend = check.input("bias", *bias, float32_or(a.dtype()));
    check.shape(addend, {b.size(1)}, "one value for each column of b");
    bias = addend.view;
  }
  Dims product_shape = a.shape();
  product_shape[a.rank() - 1] = b.size(1);
  const Argument& result = check.output("out", c, float32_or(a.dtype()));
  check.shape(result, product_shape, "which is [..., M, N]");
  return result;
}

}  // namespace

void matmul(ConstTensorView a, ConstTensorView b, std::optional<ConstTensorView> bias, TensorView c,
            const MatmulOptions& options, const Context& context) {
  Checker check("matmul", &BackendTable::matmul, context);
  check.activation(options.activation, options.alpha, matmul_activations);
  check_product(check, a, b, bias, c);
  if (check.can_run()) check.backend().matmul(a, b, bias, c, options, context);
}

void matmul_with_slopes(ConstTensorView a, ConstTensorView b, std::optional<ConstTensorView> bias,
                        TensorView c, TensorView slopes, const MatmulOptions& options,
                        const Context& context) {
  Checker check("matmul", &BackendTable::matmul_with_slopes, context);
  check.activation(options.activation, options.alpha, matmul_activations);
  const Argument& result = check_product(check, a, b, bias, c);
  check.same_dtype_and_shape(check.output("slopes", slopes, float_dtypes), result);
  if (!is_contiguous(c) || !is_contiguous(slopes)) check.fail("out and slopes must be contiguous");
  if (check.can_run()) check.backend().matmul_with_slopes(a, b, bias, c, slopes, options, context);
}

}  // namespace wavetile
