#include "cuda/backend.h"
#include "cuda/call.h"
#include "cuda/elementwise/map.cuh"

namespace wavetile::cuda {
namespace {

struct AsinGrad {
  template <class Element>
  __device__ Element operator()(Element y, Element dy) const {
    // Next to +-1 the small factor is exact, whereas rounding y * y would lose most of 1 - y * y.
    return narrow<Element>(widen(dy) / sqrtf((1 - widen(y)) * (1 + widen(y))));
  }
};

}  // namespace

void asin_grad(const ConstTensorView& y, const ConstTensorView& dy, const TensorView& z,
               const Context& context) {
  Call call("asin_grad", z.device(), context);
  const ConstTensorView sines = call.input(y);
  const ConstTensorView upstream = call.input(dy);
  with_float_type(y.dtype(), [&](auto element) {
    launch_map<decltype(element)>(call.output(z), sines, upstream, AsinGrad(), call.stream());
  });
  call.finish();
}

}  // namespace wavetile::cuda
