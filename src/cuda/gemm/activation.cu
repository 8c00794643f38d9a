// The activation as a pass of its own, for the results that a product's kernel cannot write.
#include "cuda/device.h"
#include "cuda/gemm/activation.cuh"
#include "cuda/gemm/product.h"

namespace wavetile::cuda {
namespace {

// A thread loads them all before it uses any, as in the element-wise kernel.
constexpr int elements_per_thread = 8;

template <class Element>
__global__ void __launch_bounds__(block_threads)
    apply_activation(const float* accumulators, Element* c, Element* slopes, Index count,
                     MatmulOptions options) {
  const Index start = Index{blockIdx.x} * block_threads * elements_per_thread + thread_in_block();
  float own[elements_per_thread] = {};
#pragma unroll
  for (Index i = 0; i < elements_per_thread; ++i) {
    if (start + i * block_threads < count) own[i] = accumulators[start + i * block_threads];
  }
  with_activation(options, [&](auto function) {
#pragma unroll
    for (Index i = 0; i < elements_per_thread; ++i) {
      const Index index = start + i * block_threads;
      if (index >= count) continue;
      const ValueAndSlope activated = function(own[i]);
      c[index] = narrow<Element>(activated.value);
      if (slopes != nullptr) slopes[index] = narrow<Element>(activated.slope);
    }
  });
}

}  // namespace

void launch_activation(const float* accumulators, const TensorView& c, void* slopes,
                       const MatmulOptions& options, cudaStream_t stream) {
  const Index count = c.element_count();
  with_float_type(c.dtype(), [&](auto element) {
    using Element = decltype(element);
    launch(apply_activation<Element>,
           {ceil_div(count, Index{block_threads} * elements_per_thread), block_threads}, stream,
           accumulators, static_cast<Element*>(c.data()), static_cast<Element*>(slopes), count,
           options);
  });
}

}  // namespace wavetile::cuda
