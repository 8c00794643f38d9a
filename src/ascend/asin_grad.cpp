#include "aclnn_asin_grad.h"
#include "ascend/backend.h"
#include "ascend/call.h"

namespace wavetile::ascend {

void asin_grad(const ConstTensorView& y, const ConstTensorView& dy, const TensorView& z,
               const Context& context) {
  Call call(context);
  aclTensor* const sines = call.input(y);
  aclTensor* const upstream = call.input(dy);
  call.run(std::bind_front(aclnnAsinGradGetWorkspaceSize, sines, upstream, call.output(z)),
           aclnnAsinGrad);
}

}  // namespace wavetile::ascend
