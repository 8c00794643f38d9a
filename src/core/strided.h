// Element-by-element access to host memory, for the layouts that kernels do not take directly.
#pragma once

#include "core/arithmetic.h"
#include "wavetile/tensor_view.h"

namespace wavetile {

/// Copies `count` elements of 1, 2 or 4 bytes. Strides count elements.
void copy_strided(const void* source, Index source_stride, void* destination,
                  Index destination_stride, Index count, Index element_bytes);

/// Copies between views of one shape and type, which is not empty and has at most 4 bytes.
void copy_view(const ConstTensorView& source, const TensorView& destination);

/// The element at `offset` in an int32 or int64 view.
inline Index read_index(const ConstTensorView& view, Index offset) {
  return view.dtype() == DType::int32 ? static_cast<const std::int32_t*>(view.data())[offset]
                                      : static_cast<const std::int64_t*>(view.data())[offset];
}

}  // namespace wavetile
