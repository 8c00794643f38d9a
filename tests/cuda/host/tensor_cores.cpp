// CUTLASS's kernels cannot run on a host. This takes their place, so that the code which pads and
// copies for them can be tested, and it holds that code to their preconditions.
#include <stdexcept>

#include "cuda/elements.cuh"
#include "cuda/gemm/activation.cuh"
#include "cuda/gemm/product.h"
#include "machine.h"

namespace wavetile::cuda {
namespace {

void require(bool holds) {
  if (!holds) throw std::logic_error("CUTLASS would refuse this product");
}

template <class Element, class Void>
void require_whole_packs(const Matrix<Void>& matrix, Index rows, Index columns) {
  const bool by_rows = matrix.column_stride == 1;
  const Index length = by_rows ? columns : rows;
  const Index pitch = by_rows ? matrix.row_stride : matrix.column_stride;
  require(misalignment(matrix.data) == 0 && (by_rows || matrix.row_stride == 1));
  require(length > 0 && length % pack_size<Element> == 0);
  require(pitch >= length && pitch % pack_size<Element> == 0);
}

template <class Element>
double at(const Matrix<const void>& matrix, Index row, Index column) {
  return widen(static_cast<const Element*>(
      matrix.data)[row * matrix.row_stride + column * matrix.column_stride]);
}

template <class Element, class Result>
void multiply(const Product& product) {
  for (Index m = 0; m < product.m; ++m) {
    for (Index n = 0; n < product.n; ++n) {
      double sum = product.bias != nullptr ? product.bias[n] : 0;
      for (Index k = 0; k < product.k; ++k) {
        sum += at<Element>(product.a, m, k) * at<Element>(product.b, k, n);
      }
      float result[] = {static_cast<float>(sum)};
      activate<1>(result, product.options);
      static_cast<Result*>(product.c.data)[m * product.c.row_stride + n] = narrow<Result>(*result);
    }
  }
}

}  // namespace

template <class Element, class Result, TileSize Size>
void launch_sm80_product(const Product& product, cudaStream_t stream) {
  require_whole_packs<Element>(product.a, product.m, product.k);
  require_whole_packs<Element>(product.b, product.k, product.n);
  require_whole_packs<Result>(product.c, product.m, product.n);
  require(product.c.column_stride == 1 && misalignment(product.bias) == 0);
  require(product.m <= max_product_side && product.n <= max_product_side);
  require(queue_work(stream, [=] { multiply<Element, Result>(product); }) == cudaSuccess);
  require(cudaGetLastError() == cudaSuccess);
}

template <class Element, class Result, TileSize Size>
void launch_sm90_product(const Product& product, int device, cudaStream_t stream) {
  require(device == 0);  // The stand-in's only Hopper.
  ++host_cuda_hopper_launches;
  launch_sm80_product<Element, Result, Size>(product, stream);
}

#define WAVETILE_INSTANTIATE(...)                                               \
  template void launch_sm80_product<__VA_ARGS__>(const Product&, cudaStream_t); \
  template void launch_sm90_product<__VA_ARGS__>(const Product&, int, cudaStream_t)

WAVETILE_INSTANTIATE(__half, float, TileSize::large);
WAVETILE_INSTANTIATE(__half, float, TileSize::small);
WAVETILE_INSTANTIATE(__half, __half, TileSize::large);
WAVETILE_INSTANTIATE(__half, __half, TileSize::small);
WAVETILE_INSTANTIATE(__nv_bfloat16, float, TileSize::large);
WAVETILE_INSTANTIATE(__nv_bfloat16, float, TileSize::small);
WAVETILE_INSTANTIATE(__nv_bfloat16, __nv_bfloat16, TileSize::large);
WAVETILE_INSTANTIATE(__nv_bfloat16, __nv_bfloat16, TileSize::small);

}  // namespace wavetile::cuda
