// How each operator's work is shaped for a GPU. Plain data, made without one.
#pragma once

#include <array>

#include "core/arithmetic.h"
#include "wavetile/tensor_view.h"

namespace wavetile::cuda {

inline constexpr int warp_lanes = 32;
/// The block size of every kernel except for the lattice pass's. Eight warps let a multiprocessor
/// hold several blocks.
inline constexpr int block_threads = 256;
/// The widest access.
inline constexpr int pack_bytes = 16;

/// The bytes since the last multiple of `pack_bytes`.
inline Index misalignment(const void* address) {
  return static_cast<Index>(reinterpret_cast<std::uintptr_t>(address) % pack_bytes);
}

/// An element-wise loop over an output and two inputs, in items of one element or of a whole pack.
/// Offsets and strides count elements.
struct MapPlan {
  static constexpr int operands = 3;
  struct Axis {
    Index items;
    Index strides[operands];
  };

  bool in_packs;
  int rank;
  Axis axes[max_rank];  ///< Innermost first.
  Index origin[operands];
  Index items;
  /// The single elements before and after one run of packs.
  int head;
  int tail;
};

/// The output comes first, and is not empty.
MapPlan plan_map(const std::array<ConstTensorView, MapPlan::operands>& tensors);

/// The logits that a thread of the log-probability stage holds at once: 64 bytes or more in flight,
/// and few enough that their sum in float32 drifts by under 5e-7.
inline constexpr int row_batch = 32;

/// The `access_bytes` of logits that are not contiguous, which are read one at a time.
inline constexpr int strided_access = 0;

/// `lanes` threads share a row of logits, and take turns at chunks of one pack. That fixes the
/// order of the sum, so it depends on V and the type alone.
struct RowPlan {
  int lanes;
  /// The accesses that the layout allows for reading a chunk: 16, 8, 4 or `strided_access`.
  int access_bytes;
};

RowPlan plan_rows(const ConstTensorView& logits);

/// The largest block of RNN-T's lattice pass. Any more would leave a thread too few registers for
/// the arcs that it reads ahead. A lattice with more columns is taken in strips.
inline constexpr int max_lattice_threads = 512;
/// Likewise for the lattice pass of any steps, whose threads each hold several arcs.
inline constexpr int max_generic_lattice_threads = 256;

/// The block size for lattices of at most `columns`, which is U + 1.
int plan_lattice_threads(Index columns, int most = max_lattice_threads);

/// The features or classes that a thread of the joiner takes at once: a pack of a 16-bit type.
inline constexpr int joiner_run = 8;

/// The joiner computes its rows a tile at a time. Every size here is a multiple of `joiner_run`.
struct JoinerPlan {
  Index features;  ///< D and V, padded with zeros for the tensor cores.
  Index classes;
  Index tile_rows;
  Index bias_groups;  ///< The sets of a tile's rows that each add up a part of the bias's gradient.
};

/// `weight` is [V, D].
JoinerPlan plan_joiner(const ConstTensorView& weight, Index cells);

/// One of a product's tensors, as a matrix whose rows include the batch.
struct MatrixPlan {
  bool is_copy;  ///< True if it passes through dense scratch, which has these strides.
  Index row_stride;
  Index column_stride;
};

/// The result is computed in pieces. One of 512 MiB of accumulators takes an H100 about thirty
/// waves of tiles, so that its last, partly filled one costs little.
inline constexpr Index max_piece_elements = Index{1} << 27;
/// Even the widest piece then has the 128 rows of one of the vendor's tiles.
inline constexpr Index max_piece_side = Index{1} << 20;

struct MatmulPlan {
  Index m;
  Index n;
  Index k;
  MatrixPlan a;  ///< These two are as Products takes them.
  MatrixPlan b;
  MatrixPlan c;
  bool accumulates_in_c;  ///< Otherwise each piece's product goes to scratch.
  Index piece_rows;
  Index piece_columns;
};

/// c is not empty, and K fits in an int.
MatmulPlan plan_matmul(const ConstTensorView& a, const ConstTensorView& b,
                       const ConstTensorView& c);

}  // namespace wavetile::cuda
