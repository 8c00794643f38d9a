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
  /// The rows from `first` on, and at most `count` of them.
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

/// Copies a matrix into the layout and format that a kernel reads.
struct PackJob {
  MatrixSource source;
  void* packed;
  /// The packed elements from one slice or panel to the next. When packing whole rows, the floats
  /// from one row to the next.
  Index packed_stride;
  Index prefetch_distance = 0;  ///< How many elements ahead of its reads the packer prefetches.
};

/// A cursor over memory that later jobs will read. Tiles prefetch it as they multiply, a few lines
/// at a time, since a burst of prefetches would stall as the loads themselves do.
struct Prefetcher {
  /// A tile stops to prefetch about once in this much of K.
  static constexpr Index stop_depth = 16;

  Prefetcher() = default;
  /// Paces itself to cover all of `source` within this many tiles of this depth.
  Prefetcher(const MatrixSource& source, Index tiles, Index depth);

  /// The current run of contiguous bytes. It may lie outside any array.
  const std::byte* run = nullptr;
  Index offset = 0;
  Index run_bytes = 0;
  Index run_stride = 0;
  Index runs_left = 0;
  Index lines_per_stop = 0;
};

/// At most one tile of C, over at most one slice of K.
struct TileJob {
  /// Packed, or as `MicroKernel::in_place_a_dtype` allows. Either operand may be null if the depth
  /// is 0.
  const void* a;
  Index a_row_bytes;
  const void* b;
  float* c;
  Index c_row_stride;
  Index rows;
  Index columns;
  Index depth;
  /// If it is set, the tile writes product + bias, and otherwise it adds the product to `c`. It
  /// must be readable up to a whole vector.
  const float* bias;
  Prefetcher a_prefetcher;  ///< The tile advances both prefetchers.
  Prefetcher b_prefetcher;
};

/// The innermost loops of a GEMM, and all that the loops around them need to know.
///
/// A is cut along K into slices (the kc of BLIS), and B into panels of `tile_columns`. In a slice
/// of A, each tile's rows take `tile_rows * slice_depth` elements. In a panel of B, each
/// `depth_step` of K takes `depth_step * tile_columns`. Only the kernel and its packers know the
/// order and the type of those elements. The packers pad the last step of K with zeros.
struct MicroKernel {
  Index tile_rows;
  Index tile_columns;
  Index slice_depth;
  Index depth_step;     ///< It divides `slice_depth`.
  Index element_bytes;  ///< The size of a packed element.

  /// Indexed by the source's type.
  void (*pack_a[float_type_count])(const PackJob&);
  void (*pack_b[float_type_count])(const PackJob&);
  void (*multiply)(TileJob&);
  /// An A of this type is read in place if its rows are contiguous and its depth is a multiple of
  /// `depth_step`.
  std::optional<DType> in_place_a_dtype{};
  /// Null unless the kernel uses AMX, whose tiles a thread must configure before it multiplies and
  /// release afterwards. `AmxScope` does both.
  void (*configure_amx)(bool is_starting) = nullptr;
};

/// Keeps this thread's AMX tiles configured while it lasts, if the kernel uses them. Hold one
/// around every call of `multiply`, or of the GEMV kernels that go with it.
class AmxScope {
 public:
  explicit AmxScope(const MicroKernel& kernel) : configure_(kernel.configure_amx) {
    if (configure_ != nullptr) configure_(true);
  }
  AmxScope(const AmxScope&) = delete;
  AmxScope& operator=(const AmxScope&) = delete;
  ~AmxScope() {
    if (configure_ != nullptr) configure_(false);
  }

 private:
  void (*configure_)(bool);
};

/// A dot product has this many interleaved accumulators, which take turns at the steps of K. So a
/// *quad* of consecutive steps, 16 bytes when packed, adds one term to each. micro_kernel.h has the
/// whole order of the additions.
inline constexpr Index quad_steps = 4;

/// GEMV keeps accumulators for the current chain, the current slice and the total.
inline constexpr Index gemv_accumulator_levels = 3;

/// GEMV, extended to a few rows: computes those rows of C over the whole of K, without packing B.
struct GemvJob {
  /// Each element of K, or each pair of bfloat16, takes the room of a float. If the rows of B are
  /// contiguous, A is in whole rows. If its columns are, A is as `GemvKernel::interleave` leaves
  /// it.
  const float* a;
  Index a_pitch;
  const void* b;
  Index b_pitch;  ///< The stride that is not 1.
  Index rows;
  Index columns;
  Index depth;
  const float* bias;  ///< It has `accumulator_pitch` values.
  /// Room for `gemv_accumulator_levels * rows` aligned rows. The first `rows` receive the result.
  float* accumulators;
  Index accumulator_pitch;
  bool prefetches_columns;
};

struct GemvKernel {
  void (*pack_a)(const PackJob&);  ///< Packs A into whole rows, each aligned to a vector.
  /// For a B whose rows are contiguous.
  void (*along_rows)(const GemvJob&);
  /// Copies the job's whole rows of A to `panels`, which has room for `round_up(rows, quad_steps)`
  /// of them.
  void (*interleave)(const GemvJob&, float* panels);
  /// For a B whose columns are contiguous.
  void (*along_columns)(const GemvJob&);
  /// With more rows of A than these, it pays to pack B.
  Index max_rows_along_rows;
  Index max_rows_along_columns;
  /// A dot product ends in a reduction across lanes, so it beats packing only if K is at least this
  /// many times the rows of A.
  Index min_depth_per_row;
  Index row_step = 1;  ///< Buffers round their number of rows up to a multiple of this.
};

/// The kernels for operands of one type. They all add in the same order.
struct TypedGemmKernels {
  const MicroKernel* tiles;
  GemvKernel gemv;
  /// Does at least `count` multiply-adds in registers, for measuring the machine's limit.
  float (*probe)(Index count);
};

/// Applies the activation to the accumulators, and rounds them into rows of `result`, which may be
/// the same memory.
struct EpilogueJob {
  const float* accumulators;
  Index accumulator_pitch;
  Index rows;
  Index columns;
  float alpha;
  DType dtype;
  void* result;
  void* slopes;  ///< Unless null, it gets the derivatives, and is laid out as `result` is.
  Index pitch;
};

using EpilogueKernel = void (*)(const EpilogueJob&);

struct GemmKernels {
  /// Multiplies in float32, whatever the source. A row of its packed A is plain floats as far as
  /// the end of a slice, so a caller may also write or read one in place.
  MicroKernel float32;
  TypedGemmKernels by_type[float_type_count];
  /// Convert to rows of float32, each aligned to a vector and padded to one with zeros.
  void (*widen[float_type_count])(const PackJob&);
  EpilogueKernel (*choose_epilogue)(Activation, bool has_slopes);
};

}  // namespace wavetile::cpu
