#include "core/integer_sigmoid.h"
#include "cuda/backend.h"
#include "cuda/call.h"
#include "cuda/elementwise/map.cuh"
#include "cuda/math.cuh"

namespace wavetile::cuda {
namespace {

// The sigmoid of anything lower is subnormal, and that of anything higher rounds to 1.
constexpr float lowest_input = -87.5F;
constexpr float highest_input = 20;

struct FloatSigmoid {
  __device__ float operator()(float x, float /*unused*/) const {
    if (x < lowest_input) return 0;
    return 1 / (1 + exp_in_range(x > highest_input ? -highest_input : -x));
  }

  /// The special function units' errors, up to 1e-5, are a fiftieth of an ulp in float16.
  template <class Half>
  __device__ Half operator()(Half x, Half /*unused*/) const {
    return narrow<Half>(__fdividef(1, 1 + __expf(-widen(x))));
  }
};

struct IntegerSigmoid {
  int last_zero;

  template <class Integer>
  __device__ Integer operator()(Integer x, Integer /*unused*/) const {
    return x > last_zero ? 1 : 0;
  }
};

}  // namespace

void sigmoid_(const TensorView& x, Rounding rounding, const Context& context) {
  Call call("sigmoid_", x.device(), context);
  const ConstTensorView input = call.input(x);
  const TensorView output = call.output(x);
  const auto map = [&](auto element, auto function) {
    launch_map<decltype(element)>(output, input, input, function, call.stream());
  };
  const auto step = [&](int last_zero) {
    return IntegerSigmoid{rounding == Rounding::trunc ? last_zero : last_zero_to_nearest};
  };
  switch (x.dtype()) {
    case DType::int16: map(std::int16_t{}, step(last_zero_via_float32)); break;
    case DType::int8: map(std::int8_t{}, step(last_zero_via_float16)); break;
    case DType::uint8: map(std::uint8_t{}, step(last_zero_via_float16)); break;
    default: with_float_type(x.dtype(), [&](auto element) { map(element, FloatSigmoid()); });
  }
  call.finish();
}

}  // namespace wavetile::cuda
