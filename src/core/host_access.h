// Element-by-element access to host memory, for the layouts that kernels do not take directly.
#pragma once

#include <vector>

#include "core/arithmetic.h"
#include "wavetile/tensor_view.h"

namespace wavetile {

inline bool is_on_host(const ConstTensorView& view) {
  return view.device().type == DeviceType::host;
}

/// The part of `view` that has the first `count` indices along an axis.
inline ConstTensorView first_along(const ConstTensorView& view, int axis, Index count) {
  Dims shape = view.shape();
  shape[axis] = count;
  return {view.data(), view.dtype(), shape, view.strides(), view.device()};
}

/// Copies `count` elements of 1, 2 or 4 bytes. Strides count elements.
void copy_strided(const void* source, Index source_stride, void* destination,
                  Index destination_stride, Index count, Index element_bytes);

/// Copies between views of one shape and type. They are not empty, and an element has at most 4
/// bytes.
void copy_view(const ConstTensorView& source, const TensorView& destination);

/// Element b of int32 or int64 lengths, or element (b, u) of such labels.
inline Index index_at(const ConstTensorView& view, Index b, Index u = 0) {
  const Index offset = b * view.stride(0) + u * view.stride(-1);
  return view.dtype() == DType::int32 ? static_cast<const std::int32_t*>(view.data())[offset]
                                      : static_cast<const std::int64_t*>(view.data())[offset];
}

/// Converts int32 or int64 lengths or labels to int32, in row-major order. A value that does not
/// fit becomes -1, which is out of range as a label and as a length.
std::vector<std::int32_t> narrow_indices(const ConstTensorView& view);

}  // namespace wavetile
