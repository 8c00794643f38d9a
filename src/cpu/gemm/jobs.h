#pragma once

#include <optional>

#include "cpu/by_type.h"
#include "cpu/gemm/lookahead.h"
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
  /// For A, the floats from one row to the next. For B, the elements from one panel to the next.
  Index packed_stride;
  Index prefetch_distance = 0;  ///< How many elements ahead of its reads the packer prefetches.
};

/// At most one tile of C, over at most one slice of K.
struct TileJob {
  const void* a;  ///< Packed, or as `MicroKernel::in_place_a_dtype` allows.
  Index a_row_bytes;
  const void* b;
  float* c;
  Index c_row_stride;
  Index rows;
  Index columns;
  Index depth;
  /// If it is set, the tile writes product + bias, and otherwise it adds the product to `c`.
  const float* bias;
  Lookahead lookahead;
};

/// The innermost loops of a GEMM, and all that the loops around them need to know.
///
/// K is cut into slices (the kc of BLIS). A is packed into rows, and B into panels of
/// `tile_columns`, in which each `depth_step` of K takes `depth_step * tile_columns` elements. Only
/// the kernel and its packers know the order and the type of those. The packers pad the last step
/// of K with zeros, and a row of A to a whole vector.
struct MicroKernel {
  Index tile_rows;
  Index tile_columns;
  Index slice_depth;
  Index depth_step;     ///< It divides `slice_depth`.
  Index element_bytes;  ///< The size of a packed element.

  /// Indexed by the source's type.
  void (*pack_a[float_type_count])(const PackJob&);
  void (*pack_b[float_type_count])(const PackJob&);
  void (*multiply)(const TileJob&);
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

/// GEMV as dot products puts this many consecutive steps of a row of A side by side, and so needs
/// room for a multiple of this many rows.
inline constexpr Index quad_steps = 4;

/// GEMV keeps accumulators for the current chain, the current slice and the total.
inline constexpr Index gemv_accumulator_levels = 3;

/// GEMV, extended to a few rows: computes those rows of C over the whole of K, without packing B.
struct GemvJob {
  /// As the micro-kernel packs it, or for `along_columns` as `GemvKernel::interleave` leaves it.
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
};

struct GemvKernel {
  /// For a B whose rows are contiguous.
  void (*along_rows)(const GemvJob&);
  /// Copies A to `panels` for `along_columns`. They have room for `round_up(rows, quad_steps)`
  /// rows.
  void (*interleave)(const GemvJob&, float* panels);
  /// For a B whose columns are contiguous.
  void (*along_columns)(const GemvJob&);
  /// With more rows of A than these, it pays to pack B.
  Index max_rows_along_rows;
  Index max_rows_along_columns;
  /// Dot products read all of A again for every few columns, so it must stay in the second-level
  /// cache. This is a usual size of that, since the bits must not depend on the real one.
  Index max_a_bytes;
  /// A dot product ends in a reduction across lanes, so it beats packing only if K is at least this
  /// many times the rows of A.
  Index min_depth_per_row;
  Index row_step = 1;  ///< Buffers round their number of rows up to a multiple of this.
};

/// The kernels for operands of one type.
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
  /// Multiplies in float32, whatever the source. Its packed A is plain rows of floats.
  MicroKernel float32;
  TypedGemmKernels by_type[float_type_count];
  EpilogueKernel (*choose_epilogue)(Activation, bool has_slopes);
};

}  // namespace wavetile::cpu
