#include "wavetile/matmul.h"

#include <cmath>

#include "ops/backends.h"
#include "ops/checks.h"

namespace wavetile {
namespace {

void check_factors(const Checker& check, const ConstTensorView& a, const ConstTensorView& b) {
  check.input({"a", a}, float_dtypes);
  check.input({"b", b}, float_dtypes);
  check.same_dtype({"b", b}, {"a", a});
  if (a.rank() < 2) check.fail("a must be at least 2-D, [..., M, K]; it has shape ", a.shape());
  check.rank({"b", b}, 2, "[K, N]");
  check.shape({"b", b}, {a.size(-1), b.size(1)}, "since K is the last axis of a");
}

void check_options(const Checker& check, const MatmulOptions& options) {
  if (options.activation > Activation::sinh) {
    check.fail("activation is ", static_cast<int>(options.activation),
               "; it must be none, leaky_relu, abs or sinh");
  }
  if (!std::isfinite(options.alpha)) check.fail("alpha is ", options.alpha, "; it must be finite");
}

}  // namespace

void matmul(ConstTensorView a, ConstTensorView b, std::optional<ConstTensorView> bias, TensorView c,
            const MatmulOptions& options, const Context& context) {
  const Checker check("matmul");
  const ConstTensorView out = c;
  check.context(context);
  check_options(check, options);
  check_factors(check, a, b);

  Dims product_shape = a.shape();
  product_shape[a.rank() - 1] = b.size(1);
  check.output({"out", out}, float32_only);
  check.shape({"out", out}, product_shape, "which is [..., M, N]");
  check.disjoint({"out", out}, {"a", a});
  check.disjoint({"out", out}, {"b", b});
  if (bias) {
    check.input({"bias", *bias}, float32_only);
    check.shape({"bias", *bias}, {b.size(1)}, "one value for each column of b");
    check.disjoint({"out", out}, {"bias", *bias});
  }
  find_backend(context)->matmul(a, b, bias, c, options, context);
}

}  // namespace wavetile
