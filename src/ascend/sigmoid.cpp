#include "ascend/backend.h"
#include "ascend/call.h"

namespace wavetile::ascend {

void sigmoid_(const TensorView& x, Rounding rounding, const Context& context) {
  if (x.element_count() == 0) return;
  Call call("sigmoid_", x.device(), context);
  call.input("x", x);
  if (rounding == Rounding::trunc) {
    call.run(call.acl().sigmoid, call.output("x", x));
  } else {
    call.run(call.acl().sigmoid_nearest, call.output("x", x));
  }
}

}  // namespace wavetile::ascend
