#include "cpu/backend.h"
#include "cpu/dispatch.h"
#include "cpu/elementwise/map.h"

namespace wavetile::cpu {

void sigmoid_(const TensorView& x, Rounding rounding, const Context& context) {
  // Each is about 2 microseconds of work, twice the cost of a parallel region.
  constexpr Index floats_per_thread = 16384;
  constexpr Index integers_per_thread = 131072;

  const int type = kernel_index(x.dtype());
  const ElementwiseKernels& maps = kernels().elementwise;
  const MapKernel map =
      (rounding == Rounding::trunc ? maps.sigmoid_trunc : maps.sigmoid_nearest)[type];
  const Index per_thread = type < float_type_count ? floats_per_thread : integers_per_thread;
  run_elementwise({map, Subnormals::flush, per_thread}, x, nullptr, x, context);
}

}  // namespace wavetile::cpu
