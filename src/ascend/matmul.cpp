#include "aclnn_matmul_activation.h"
#include "ascend/backend.h"
#include "ascend/call.h"
#include "core/arithmetic.h"
#include "core/message.h"
#include "core/overlap.h"
#include "core/scratch.h"

namespace wavetile::ascend {
namespace {

/// A transposed view goes to the device as it lies, and the cube reads it that way.
struct Factor {
  explicit Factor(const ConstTensorView& view) : stored(view) {
    if (view.rank() != 2 || is_contiguous(view)) return;
    const ConstTensorView flipped(view.data(), view.dtype(), {view.size(1), view.size(0)},
                                  {view.stride(1), view.stride(0)}, view.device());
    is_transposed = is_contiguous(flipped);
    if (is_transposed) stored = flipped;
  }

  ConstTensorView stored;
  bool is_transposed = false;
};

/// The operator takes only a float32 bias. Its product with a 1 widens one exactly.
void widen(const ConstTensorView& bias, float* floats, const Context& context) {
  const std::uint16_t one = bias.dtype() == DType::float16 ? 0x3C00 : 0x3F80;
  const Dims row{1, bias.size(0)};
  ascend::matmul(ConstTensorView(&one, bias.dtype(), {1, 1}).on(bias.device()),
                 {bias.data(), bias.dtype(), row, {0, bias.stride(0)}, bias.device()}, std::nullopt,
                 TensorView(floats, DType::float32, row).on(bias.device()), {}, context);
}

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
  if (bias && bias->dtype() != DType::float32) {
    const Scratch<float> floats(b.size(1), 1, context);
    widen(*bias, floats.slot(), context);
    const ConstTensorView wide(floats.slot(), DType::float32, bias->shape());
    return ascend::matmul(a, b, wide.on(bias->device()), c, options, context);
  }
  const Factor left(a);
  const Factor right(b);
  Call call(context);
  aclTensor* const device_a = call.input(left.stored);
  aclTensor* const device_b = call.input(right.stored);
  aclTensor* const device_bias = bias ? call.input(*bias) : nullptr;
  call.run(std::bind_front(aclnnMatmulActivationGetWorkspaceSize, device_a, device_b, device_bias,
                           static_cast<std::int64_t>(options.activation), options.alpha,
                           left.is_transposed, right.is_transposed, call.output(c)),
           aclnnMatmulActivation);
}

}  // namespace wavetile::ascend
