#include "wavetile/sigmoid.h"

#include "ops/checks.h"

namespace wavetile {

void sigmoid_(TensorView x, Rounding rounding, const Context& context) {
  Checker check("sigmoid_", &BackendTable::sigmoid_, context);
  check.output("x", x, sigmoid_dtypes);
  if (rounding > Rounding::nearest) {
    check.fail("rounding is ", static_cast<int>(rounding), "; it must be trunc or nearest");
  }
  if (check.can_run()) check.backend().sigmoid_(x, rounding, context);
}

}  // namespace wavetile
