// What follows matmul's product: the bias, the activation, and the rounding to the result's type.
#pragma once

#include <cuda_runtime.h>

#include <optional>

#include "wavetile/matmul.h"

namespace wavetile::cuda {

/// The matrices have one shape, of at most `max_piece_elements`, and any strides.
struct Epilogue {
  /// float32, and perhaps `result` itself. Absent if K is 0.
  std::optional<ConstTensorView> accumulators;
  std::optional<ConstTensorView> bias;
  TensorView result;
  /// The activation's derivatives go here, with the type and the strides of `result`, unless it is
  /// null.
  void* slopes;
  MatmulOptions options;
};

void launch_epilogue(const Epilogue& epilogue, cudaStream_t stream);

}  // namespace wavetile::cuda
