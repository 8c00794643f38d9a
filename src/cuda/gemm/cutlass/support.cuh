// What the two generations of CUTLASS kernels share. Their sources are compiled once for each
// 16-bit type, type of result and size of tile, which WAVETILE_ELEMENT, WAVETILE_RESULT and
// WAVETILE_TILE name. Whatever depends on the size is in a namespace of that name.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cutlass/cutlass.h>
#include <cutlass/layout/matrix.h>
#include <cutlass/numeric_types.h>

#include <stdexcept>
#include <string>
#include <type_traits>

#include "cuda/gemm/product.h"

namespace wavetile::cuda {

template <class Element>
using CutlassElement = std::conditional_t<
    std::is_same_v<Element, float>, float,
    std::conditional_t<std::is_same_v<Element, __half>, cutlass::half_t, cutlass::bfloat16_t>>;

using cutlass::layout::ColumnMajor;
using cutlass::layout::RowMajor;

constexpr bool has_large_tiles = TileSize::WAVETILE_TILE == TileSize::large;

/// Elements in one 16-byte access.
template <class Element>
inline constexpr int alignment_of = pack_bytes / static_cast<int>(sizeof(Element));

/// The stride that is not 1.
template <class Void>
Index pitch_of(const Matrix<Void>& matrix) {
  return matrix.column_stride == 1 ? matrix.row_stride : matrix.column_stride;
}

/// Calls `visit` with the layouts of a and b.
template <class Visit>
void with_layouts(const Product& product, const Visit& visit) {
  const auto with_b = [&](auto a_layout) {
    product.b.column_stride == 1 ? visit(a_layout, RowMajor()) : visit(a_layout, ColumnMajor());
  };
  product.a.column_stride == 1 ? with_b(RowMajor()) : with_b(ColumnMajor());
}

inline void check_status(cutlass::Status status) {
  if (status != cutlass::Status::kSuccess) {
    throw std::runtime_error(std::string("matmul: CUTLASS could not launch its kernel: ") +
                             cutlassGetStatusString(status));
  }
}

}  // namespace wavetile::cuda
