#include "ascend/backend.h"
#include "ascend/call.h"
#include "core/arithmetic.h"
#include "core/message.h"
#include "core/overlap.h"
#include "core/scratch.h"

namespace wavetile::ascend {
namespace {

/// A transposed view is passed as it is stored, and the cube transposes as it reads.
struct Operand {
  explicit Operand(const ConstTensorView& view) : stored(view) {
    if (view.rank() != 2 || is_contiguous(view)) return;
    const ConstTensorView flipped(view.data(), view.dtype(), {view.size(1), view.size(0)},
                                  {view.stride(1), view.stride(0)}, view.device());
    is_transposed = is_contiguous(flipped);
    if (is_transposed) stored = flipped;
  }

  ConstTensorView stored;
  bool is_transposed = false;
};

/// Tensors that are not on `home` are on the host.
void multiply(const ConstTensorView& a, const ConstTensorView& b,
              const std::optional<ConstTensorView>& bias, const TensorView& c,
              const MatmulOptions& options, Device home, const Context& context) {
  const Operand left(a);
  const Operand right(b);
  Call call("matmul", home, context);
  aclTensor* const device_a = call.input("a", left.stored);
  aclTensor* const device_b = call.input("b", right.stored);
  aclTensor* const device_bias = bias ? call.input("bias", *bias) : nullptr;
  aclTensor* const device_c = call.output("out", c);
  if (c.dtype() != DType::float32 && options.activation == Activation::none && b.size(0) > 0) {
    call.run(call.acl().matmul_on_cubes, device_a, device_b, device_bias, left.is_transposed,
             right.is_transposed, device_c);
  } else {
    call.run(call.acl().matmul, device_a, device_b, device_bias,
             static_cast<std::int64_t>(options.activation), options.alpha, left.is_transposed,
             right.is_transposed, device_c);
  }
}

}  // namespace

void matmul(const ConstTensorView& a, const ConstTensorView& b,
            const std::optional<ConstTensorView>& bias, const TensorView& c,
            const MatmulOptions& options, const Context& context) {
  if (c.element_count() == 0) return;
  const Index rows = c.element_count() / c.size(-1);
  const Index columns = b.size(1);
  if (rows > INT32_MAX || b.size(0) > INT32_MAX || columns > UINT32_MAX / 4) {
    throw ArgumentError(message("matmul: M,K,N is ", rows, ",", b.size(0), ",", columns, "; on ",
                                name_of(context.backend),
                                ", M and K must be below 2^31, and N below 2^30"));
  }
  if (!bias || bias->dtype() == DType::float32)
    return multiply(a, b, bias, c, options, c.device(), context);

  // The operator takes only a float32 bias. Multiplying a 16-bit bias by 1 widens it exactly.
  Call("matmul", c.device(), context)
      .refuse_capture("a 16-bit bias passes through the host; make it float32");
  constexpr Device host{DeviceType::host};
  const std::uint16_t one = bias->dtype() == DType::float16 ? 0x3C00 : 0x3F80;
  const Scratch<float> floats(columns, 1, c.device() == host ? context : Context{});
  multiply(ConstTensorView(&one, bias->dtype(), {1, 1}).on(host),
           {bias->data(), bias->dtype(), {1, columns}, {0, bias->stride(0)}, bias->device()},
           std::nullopt, TensorView(floats.slot(), DType::float32, {1, columns}).on(host), {},
           c.device(), context);
  multiply(a, b, ConstTensorView(floats.slot(), DType::float32, {columns}).on(host), c, options,
           c.device(), context);
}

}  // namespace wavetile::ascend
