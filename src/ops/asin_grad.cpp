#include "wavetile/asin_grad.h"

#include "ops/backends.h"
#include "ops/checks.h"

namespace wavetile {

void asin_grad(ConstTensorView y, ConstTensorView dy, TensorView z, const Context& context) {
  const Checker check("asin_grad");
  const ConstTensorView out = z;
  check.context(context);
  check.input({"y", y}, float_dtypes);
  check.input({"dy", dy}, float_dtypes);
  check.output({"out", out}, float_dtypes);
  check.same_dtype_and_shape({"dy", dy}, {"y", y});
  check.same_dtype_and_shape({"out", out}, {"y", y});
  check.same_or_disjoint({"out", out}, {"y", y});
  check.same_or_disjoint({"out", out}, {"dy", dy});
  find_backend(context)->asin_grad(y, dy, z, context);
}

}  // namespace wavetile
