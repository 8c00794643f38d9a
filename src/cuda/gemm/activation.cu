// The activation as a pass of its own, for the results that a product's kernel cannot write.
#include "cuda/device.h"
#include "cuda/gemm/activation.cuh"
#include "cuda/gemm/product.h"

namespace wavetile::cuda {
namespace {

// Loaded before any is used, as in the element-wise kernel.
constexpr int sums_per_thread = 8;

template <class Element>
__global__ void __launch_bounds__(block_threads)
    activate_sums(const float* sums, Element* c, Element* slopes, Index count,
                  MatmulOptions options) {
  const Index start = Index{blockIdx.x} * block_threads * sums_per_thread + thread_in_block();
  float own[sums_per_thread] = {};
#pragma unroll
  for (Index i = 0; i < sums_per_thread; ++i) {
    if (start + i * block_threads < count) own[i] = sums[start + i * block_threads];
  }
  with_activation(options, [&](auto function) {
#pragma unroll
    for (Index i = 0; i < sums_per_thread; ++i) {
      const Index place = start + i * block_threads;
      if (place >= count) continue;
      const Tangent tangent = function(own[i]);
      c[place] = narrow<Element>(tangent.value);
      if (slopes != nullptr) slopes[place] = narrow<Element>(tangent.slope);
    }
  });
}

}  // namespace

void launch_activation(const float* sums, const TensorView& c, void* slopes,
                       const MatmulOptions& options, cudaStream_t stream) {
  const Index count = c.element_count();
  with_float_type(c.dtype(), [&](auto element) {
    using Element = decltype(element);
    launch(activate_sums<Element>,
           {ceil_div(count, Index{block_threads} * sums_per_thread), block_threads}, stream, sums,
           static_cast<Element*>(c.data()), static_cast<Element*>(slopes), count, options);
  });
}

}  // namespace wavetile::cuda
