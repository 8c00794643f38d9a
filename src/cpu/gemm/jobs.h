#pragma once

#include <optional>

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
  /// At most `count` of them.
  MatrixSource rows_from(Index first, Index count) const {
    const Index bytes = columns > 0 ? first * row_stride * size_of(dtype) : 0;
    return {offset_by(data, bytes),
            dtype,
            count < rows - first ? count : rows - first,
            columns,
            row_stride,
            column_stride};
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

/// Memory that later jobs read. Tiles prefetch it as they multiply, a few lines at a time, since a
/// burst of prefetches would stall as the loads themselves do.
struct Lookahead {
  /// A tile stops to prefetch about once in this much of K.
  static constexpr Index stop_depth = 16;

  Lookahead() = default;
  /// For all of `source`, by the end of this many tiles of this depth.
  Lookahead(const MatrixSource& source, Index tiles, Index depth);

  const std::byte* run = nullptr;  ///< Of contiguous bytes. It may lie outside any array.
  Index offset = 0;
  Index run_bytes = 0;
  Index run_stride = 0;
  Index runs_left = 0;
  Index lines_per_stop = 0;
};

/// At most one tile of C, over at most one slice of K.
struct TileJob {
  /// Packed, or as `MicroKernel::plain_left` allows. Either factor may be null if the depth is 0.
  const void* a;
  Index a_row_bytes;
  const void* b;
  float* c;
  Index c_row_stride;
  Index rows;
  Index columns;
  Index depth;
  /// Starts the sums, and is readable up to a whole vector. If it is null, they are added to `c`.
  const float* bias;
  Lookahead left_ahead;  ///< The tile moves these two on.
  Lookahead right_ahead;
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
  void (*multiply)(TileJob&);
  /// Contiguous rows of this type need no packing, if their depth is whole steps.
  std::optional<DType> plain_left{};
  /// Unless null, a thread must call it before it multiplies, and again afterwards. See `Engaged`.
  void (*engage)(bool is_starting) = nullptr;
};

/// Lets this thread run a kernel's `multiply`, and the thin kernels that go with it.
class Engaged {
 public:
  explicit Engaged(const MicroKernel& kernel) : engage_(kernel.engage) {
    if (engage_ != nullptr) engage_(true);
  }
  Engaged(const Engaged&) = delete;
  Engaged& operator=(const Engaged&) = delete;
  ~Engaged() {
    if (engage_ != nullptr) engage_(false);
  }

 private:
  void (*engage_)(bool);
};

/// A dot product is summed in this many chains at a time, which take turns at the steps of K. So a
/// *quad* of consecutive steps, 16 bytes when packed, adds one to each. tile_kernel.h has the whole
/// order.
inline constexpr Index quad_steps = 4;

/// The chain, the slice and the total.
inline constexpr Index thin_sum_levels = 3;

/// A few rows of C over the whole of K, from a B that is read where it lies.
struct ThinJob {
  /// A float's room for each element of K, or for each pair. If the rows of B are contiguous, these
  /// are whole rows. If its columns are, they are as `ThinKernel::interleave` leaves them.
  const float* a;
  Index a_pitch;
  const void* b;
  Index b_pitch;  ///< The stride that is not 1.
  Index rows;
  Index columns;
  Index depth;
  const float* bias;  ///< Of `sums_pitch` values.
  /// Room for `thin_sum_levels * rows` aligned rows. The first `rows` receive the result.
  float* sums;
  Index sums_pitch;
  bool prefetches_columns;
};

struct ThinKernel {
  void (*pack_left)(const PackJob&);  ///< To whole rows, which start on whole vectors.
  void (*along_rows)(const ThinJob&);
  /// Copies the job's whole rows of A to `panels`, which has room for `round_up(rows, quad_steps)`
  /// of them.
  void (*interleave)(const ThinJob&, float* panels);
  void (*along_columns)(const ThinJob&);
  /// With more rows of A than these, it pays to pack B.
  Index most_along_rows;
  Index most_along_columns;
  /// Along columns, each sum ends in moving across lanes, which a shorter K does not pay for.
  Index least_depth_per_row;
  Index row_step = 1;  ///< Wherever there is room for rows, their count is rounded up to this.
};

/// What multiplies factors of one type. All its kernels add in the same order.
struct ProductKernels {
  const MicroKernel* tiles;
  ThinKernel thin;
  /// Does at least `count` multiply-adds in registers, for measuring the machine's limit.
  float (*probe)(Index count);
};

/// Activates complete sums, and rounds them into rows of `result`, which may be the sums.
struct FinishJob {
  const float* sums;
  Index sums_pitch;
  Index rows;
  Index columns;
  float alpha;
  DType dtype;
  void* result;
  void* slopes;  ///< Unless null, it gets the derivatives, and is laid out as `result` is.
  Index pitch;
};

using FinishKernel = void (*)(const FinishJob&);

struct GemmKernels {
  /// Multiplies in float32, whatever the source. A row of its left factor is plain floats as far as
  /// the end of a slice, so a caller may also write or read one in place.
  MicroKernel float32;
  ProductKernels by_type[float_type_count];
  /// To rows of float32, which start on whole vectors and are padded to them with zeros.
  void (*widen[float_type_count])(const PackJob&);
  FinishKernel (*choose_finish)(Activation, bool has_slopes);
};

}  // namespace wavetile::cpu
