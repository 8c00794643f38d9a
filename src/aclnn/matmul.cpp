#include "aclnn/backend.h"
#include "aclnn/device.h"
#include "aclnn_matmul_activation.h"
#include "core/arithmetic.h"
#include "core/message.h"
#include "core/overlap.h"

namespace wavetile::aclnn {
namespace {

/// A transposed view goes to the device as it lies, and the cube reads it that way.
struct Factor {
  explicit Factor(const ConstTensorView& view) : stored(view) {
    if (view.rank() != 2 || is_contiguous(view)) return;
    const ConstTensorView flipped(view.data(), view.dtype(), {view.size(1), view.size(0)},
                                  {view.stride(1), view.stride(0)});
    is_transposed = is_contiguous(flipped);
    if (is_transposed) stored = flipped;
  }

  ConstTensorView stored;
  bool is_transposed = false;
};

}  // namespace

void matmul(const ConstTensorView& a, const ConstTensorView& b,
            const std::optional<ConstTensorView>& bias, const TensorView& c,
            const MatmulOptions& options, const Context& context) {
  if (c.element_count() == 0) return;
  const Index rows = c.element_count() / c.size(-1);
  if (rows > INT32_MAX || b.size(0) > INT32_MAX || b.size(1) > UINT32_MAX / 4) {
    throw ArgumentError(message("matmul: M,K,N is ", rows, ",", b.size(0), ",", b.size(1),
                                "; on ascend-sim, M and K must be below 2^31, and N below 2^30"));
  }
  const Factor left(a);
  const Factor right(b);
  const DeviceTensor device_a(left.stored, context);
  const DeviceTensor device_b(right.stored, context);
  std::optional<DeviceTensor> device_bias;
  if (bias) device_bias.emplace(*bias, context);
  const DeviceTensor device_c(c.dtype(), c.shape());
  call(std::bind_front(aclnnMatmulActivationGetWorkspaceSize, device_a.get(), device_b.get(),
                       bias ? device_bias->get() : nullptr,
                       static_cast<std::int64_t>(options.activation), options.alpha,
                       left.is_transposed, right.is_transposed, device_c.get()),
       aclnnMatmulActivation, context);
  device_c.download(c, context);
}

}  // namespace wavetile::aclnn
