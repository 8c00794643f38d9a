#include "aclnn/backend.h"
#include "aclnn/device.h"
#include "aclnn_asin_grad.h"

namespace wavetile::aclnn {

void asin_grad(const ConstTensorView& y, const ConstTensorView& dy, const TensorView& z,
               const Context& context) {
  const DeviceTensor device_y(y, context);
  const DeviceTensor device_dy(dy, context);
  const DeviceTensor device_z(z.dtype(), z.shape());
  call(std::bind_front(aclnnAsinGradGetWorkspaceSize, device_y.get(), device_dy.get(),
                       device_z.get()),
       aclnnAsinGrad, context);
  device_z.download(z, context);
}

}  // namespace wavetile::aclnn
