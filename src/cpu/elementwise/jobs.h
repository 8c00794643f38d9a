#pragma once

#include "cpu/by_type.h"

namespace wavetile::cpu {

/// Maps `count` contiguous elements; the output may be an input. `stream` asks for non-temporal
/// stores, which need a `stream_fence` before another thread reads the result.
using MapKernel = void (*)(const void* first, const void* second, void* output, Index count,
                           bool stream);

struct ElementwiseKernels {
  MapKernel asin_grad[float_type_count];
  MapKernel sigmoid_trunc[sigmoid_type_count];
  MapKernel sigmoid_nearest[sigmoid_type_count];
  MapKernel narrow[float_type_count];  ///< Rounds float32 to each type.
};

}  // namespace wavetile::cpu
