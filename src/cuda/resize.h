#pragma once

#include <cuda_runtime.h>

#include "wavetile/tensor_view.h"

namespace wavetile::cuda {

/// Copies between float tensors of one rank, up to 3, and of any types, sizes and strides. Where
/// the source has no element, the destination gets zero.
void copy_resized(const ConstTensorView& source, const TensorView& destination,
                  cudaStream_t stream);

}  // namespace wavetile::cuda
