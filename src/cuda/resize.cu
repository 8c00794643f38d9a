#include "cuda/device.h"
#include "cuda/elements.cuh"
#include "cuda/resize.h"

namespace wavetile::cuda {
namespace {

constexpr int rank = 3;

/// Its axes are innermost first.
template <class Void>
struct Box {
  explicit Box(const BasicTensorView<Void>& view) : data(view.data()), dtype(view.dtype()) {
    for (int axis = 0; axis < view.rank(); ++axis) {
      sizes[axis] = view.size(-1 - axis);
      strides[axis] = view.stride(-1 - axis);
    }
  }

  Void* data;
  DType dtype;
  Index sizes[rank] = {1, 1, 1};
  Index strides[rank] = {};
};

__global__ void __launch_bounds__(block_threads)
    copy_elements(Box<const void> source, Box<void> destination, Index count) {
  Index rest = thread_in_grid();
  if (rest >= count) return;
  Index from = 0;
  Index to = 0;
  bool is_inside = true;
#pragma unroll
  for (int axis = 0; axis < rank; ++axis) {
    const Index outer = axis + 1 < rank ? rest / destination.sizes[axis] : 0;
    const Index index = rest - outer * destination.sizes[axis];
    is_inside &= index < source.sizes[axis];
    if (is_inside) from += index * source.strides[axis];
    to += index * destination.strides[axis];
    rest = outer;
  }
  float value = 0;
  with_float_type(source.dtype, [&](auto element) {
    if (is_inside) value = widen(static_cast<const decltype(element)*>(source.data)[from]);
  });
  with_float_type(destination.dtype, [&](auto element) {
    static_cast<decltype(element)*>(destination.data)[to] = narrow<decltype(element)>(value);
  });
}

}  // namespace

void copy_resized(const ConstTensorView& source, const TensorView& destination,
                  cudaStream_t stream) {
  const Index count = destination.element_count();
  launch(copy_elements, thread_for_each(count), stream, Box(source), Box(destination), count);
}

}  // namespace wavetile::cuda
