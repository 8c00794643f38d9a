#include "cpu/backend.h"
#include "cpu/dispatch.h"
#include "cpu/elementwise/map.h"

namespace wavetile::cpu {

void asin_grad(const ConstTensorView& y, const ConstTensorView& dy, const TensorView& z,
               const Context& context) {
  // About 2 microseconds of work, twice the cost of a parallel region.
  constexpr Index elements_per_thread = 8192;
  // A subnormal dy has a gradient that the contract still bounds.
  run_elementwise({kernels().elementwise.asin_grad[kernel_index(y.dtype())], Subnormals::keep,
                   elements_per_thread},
                  y, &dy, z, context);
}

}  // namespace wavetile::cpu
