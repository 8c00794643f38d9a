#include "aclnn_inplace_sigmoid.h"
#include "aclnn_inplace_sigmoid_nearest.h"
#include "ascend/backend.h"
#include "ascend/call.h"

namespace wavetile::ascend {

void sigmoid_(const TensorView& x, Rounding rounding, const Context& context) {
  Call call(context);
  call.input(x);
  if (rounding == Rounding::trunc) {
    call.run(std::bind_front(aclnnInplaceSigmoidGetWorkspaceSize, call.output(x)),
             aclnnInplaceSigmoid);
  } else {
    call.run(std::bind_front(aclnnInplaceSigmoidNearestGetWorkspaceSize, call.output(x)),
             aclnnInplaceSigmoidNearest);
  }
}

}  // namespace wavetile::ascend
