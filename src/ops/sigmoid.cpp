#include "wavetile/sigmoid.h"

#include "ops/backends.h"
#include "ops/checks.h"

namespace wavetile {

void sigmoid_(TensorView x, Rounding rounding, const Context& context) {
  const Checker check("sigmoid_");
  check.context(context);
  check.output({"x", x}, sigmoid_dtypes);
  if (rounding > Rounding::nearest) {
    check.fail("rounding is ", static_cast<int>(rounding), "; it must be trunc or nearest");
  }
  find_backend(context)->sigmoid_(x, rounding, context);
}

}  // namespace wavetile
