#pragma once

#include "cpu/by_type.h"
#include "wavetile/matmul.h"

namespace wavetile::cpu {

/// A matrix of any float type.
struct MatrixSource {
  const void* data;
  DType dtype;
  Index rows;
  Index columns;
  Index row_stride;
  Index column_stride;

  MatrixSource transposed() const {
    return {data, dtype, columns, rows, column_stride, row_stride};
  }
};

/// Copies a matrix into the form in which a kernel reads it.
struct PackJob {
  MatrixSource source;
  void* packed;
  /// From one slice or panel to the next, in packed elements; for whole rows, from one to the
  /// next, in floats.
  Index packed_stride;
  Index prefetch_distance = 0;  ///< From each element that is read to one that is wanted soon.
};

/// What happens to one slice's sums on their way to C.
struct Epilogue {
  /// In the first slice, the bias, readable up to a whole vector. Null in later ones, which add to
  /// C.
  const float* bias;
  Activation activation;  ///< `none` before the last slice.
  float alpha;
};

/// At most one tile of C, over at most one slice of K.
struct TileJob {
  const void* a;  ///< Packed. Either factor may be null if the depth is 0.
  const void* b;
  float* c;
  Index c_row_stride;
  Index rows;
  Index columns;
  Index depth;
  Epilogue epilogue;
  /// Memory that a later job reads. The tile prefetches `depth` steps of it as it multiplies, since
  /// a burst of prefetches would stall as the loads themselves do.
  const void* upcoming;
  Index upcoming_step_bytes;
};

/// The innermost loops of a product, and all that the loops around them need to know.
///
/// The left factor is cut along K into slices, and the right one into panels of `tile_columns`. In
/// a slice, a tile's rows have `tile_rows * slice_depth` elements to themselves. In a panel, each
/// `depth_step` of K has `depth_step * tile_columns`. How those are ordered, and of what type, is
/// known only to the kernel and its packers, which pad a last step of K with zeros.
struct MicroKernel {
  Index tile_rows;
  Index tile_columns;
  Index slice_depth;
  Index depth_step;     ///< It divides `slice_depth`.
  Index element_bytes;  ///< Of the packed factors.

  /// By the source's type.
  void (*pack_left[float_type_count])(const PackJob&);
  void (*pack_right[float_type_count])(const PackJob&);
  void (*multiply)(const TileJob&);
};

/// The chain, the slice and the total.
inline constexpr Index thin_sum_levels = 3;

/// A few rows of C over the whole of K, from a B that is not packed. One of its strides is 1.
struct ThinJob {
  const float* a;  ///< Packed, with a float's room for each step of K.
  Index a_pitch;
  const void* b;
  Index b_row_stride;
  Index b_column_stride;
  Index rows;
  Index columns;
  Index depth;
  /// Room for `thin_sum_levels * rows` aligned rows. The first `rows` receive the result.
  float* sums;
  Index sums_pitch;
  Epilogue epilogue;  ///< With a bias of `sums_pitch` values.
};

struct ThinKernel {
  void (*pack_left)(const PackJob&);  ///< To whole rows, which start on whole vectors.
  void (*multiply)(const ThinJob&);
};

/// What multiplies factors of one type. Its two kernels add in the same order.
struct ProductKernels {
  const MicroKernel* tiles;
  ThinKernel thin;
  /// Does at least `count` multiply-adds in registers, for measuring the machine's limit.
  float (*probe)(Index count);
};

struct GemmKernels {
  /// Multiplies in float32, whatever the source. A row of its left factor is plain floats as far as
  /// the end of a slice, so a caller may also write or read one in place.
  MicroKernel float32;
  ProductKernels by_type[float_type_count];
  /// To rows of float32, which start on whole vectors and are padded to them with zeros.
  void (*widen[float_type_count])(const PackJob&);
};

}  // namespace wavetile::cpu
