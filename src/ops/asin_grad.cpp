#include "wavetile/asin_grad.h"

#include "ops/checks.h"

namespace wavetile {

void asin_grad(ConstTensorView y, ConstTensorView dy, TensorView z, const Context& context) {
  Checker check("asin_grad", &BackendTable::asin_grad, context);
  const Argument& sines = check.input("y", y, float_dtypes, Exemption::in_place);
  const Argument& upstream = check.input("dy", dy, float_dtypes, Exemption::in_place);
  const Argument& out = check.output("out", z, float_dtypes, Exemption::in_place);
  check.same_dtype_and_shape(upstream, sines);
  check.same_dtype_and_shape(out, sines);
  if (check.can_run()) check.backend().asin_grad(sines.view, upstream.view, z, context);
}

}  // namespace wavetile
