#include "aclnn/backend.h"
#include "aclnn/device.h"
#include "aclnn_inplace_sigmoid.h"
#include "aclnn_inplace_sigmoid_nearest.h"

namespace wavetile::aclnn {

void sigmoid_(const TensorView& x, Rounding rounding, const Context& context) {
  const DeviceTensor device_x(x, context);
  if (rounding == Rounding::trunc) {
    call(std::bind_front(aclnnInplaceSigmoidGetWorkspaceSize, device_x.get()), aclnnInplaceSigmoid,
         context);
  } else {
    call(std::bind_front(aclnnInplaceSigmoidNearestGetWorkspaceSize, device_x.get()),
         aclnnInplaceSigmoidNearest, context);
  }
  device_x.download(x, context);
}

}  // namespace wavetile::aclnn
