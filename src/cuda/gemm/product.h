// One product, as the matmul kernels take it.
#pragma once

#include <cuda_runtime.h>

#include "cuda/plan.h"
#include "cuda/workspace.h"
#include "wavetile/matmul.h"

namespace wavetile::cuda {

/// Larger products are cut into pieces. This keeps sizes within CUTLASS's int, and tiles within the
/// 65535 blocks of a grid's second axis.
inline constexpr Index max_product_side = Index{1} << 22;

/// In GPU memory. Strides count elements.
template <class Void>
struct Matrix {
  Void* data;
  Index row_stride;
  Index column_stride;
};

/// c [m, n] = activation(a [m, k] b [k, n] + bias). No size but k is zero, and m and n are at most
/// `max_product_side`.
struct Product {
  Index m;
  Index n;
  Index k;
  Matrix<const void> a;
  Matrix<const void> b;
  const float* bias;  ///< Contiguous, or null.
  Matrix<void> c;
  MatmulOptions options;
};

/// On the ordinary cores, without TF32. Takes any strides, and a float32 c.
void launch_float32_product(const Product& product, const Float32Plan& plan, Workspace& workspace);

/// The tensor cores' kernels, for `__half` and `__nv_bfloat16`, and a c of that type or of float.
/// Each matrix starts on 16 bytes, and has one stride of 1, which in c is between columns. Its size
/// along that axis and its other stride are multiples of 16 bytes, and so is k, which is not zero.
/// The bias starts on 16 bytes.
template <class Element, class Result, TileSize Size>
void launch_sm80_product(const Product& product, cudaStream_t stream);

template <class Element, class Result, TileSize Size>
void launch_sm90_product(const Product& product, int device, cudaStream_t stream);

/// Activates `accumulators` into `c`, and puts the derivatives in `slopes` unless that is null. All
/// three are contiguous, and the last two have one type.
void launch_activation(const float* accumulators, const TensorView& c, void* slopes,
                       const MatmulOptions& options, cudaStream_t stream);

}  // namespace wavetile::cuda
