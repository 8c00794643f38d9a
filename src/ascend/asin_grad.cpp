#include "ascend/backend.h"
#include "ascend/call.h"

namespace wavetile::ascend {

void asin_grad(const ConstTensorView& y, const ConstTensorView& dy, const TensorView& z,
               const Context& context) {
  if (z.element_count() == 0) return;
  Call call("asin_grad", z.device(), context);
  aclTensor* const sines = call.input("y", y);
  aclTensor* const upstream = call.input("dy", dy);
  call.run(call.acl().asin_grad, sines, upstream, call.output("out", z));
}

}  // namespace wavetile::ascend
