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

/// A matrix of a product, as its kernel will see it.
struct MatrixPlan {
  bool is_copy;  ///< True if it is copied to scratch of the plan's sizes.
  Index row_stride;
  Index column_stride;
};

struct MatmulPlan {
  bool uses_tensor_cores;
  /// The batch is part of m. n and k may be padded, with zeros in the copies.
  Index m;
  Index n;
  Index k;
  MatrixPlan a;
  MatrixPlan b;
  MatrixPlan c;
};

/// c is not empty.
MatmulPlan plan_matmul(const ConstTensorView& a, const ConstTensorView& b,
                       const ConstTensorView& c);

/// The sides of the float32 kernel's tiles. At most one of a tile's two is narrow.
inline constexpr int wide_tile_side = 128;
inline constexpr int narrow_tile_side = 16;
/// The terms that one of its accumulators adds in a row, which is a *chain*. For K = 4096, no term
/// then meets more than 80 roundings of 2^-24.
inline constexpr int chain_depth = 64;

struct Float32Plan {
  int tile_rows;
  int tile_columns;
  Index segment_depth;  ///< Whole chains. It depends on K alone.
  int splits;           ///< Split-K: the blocks that share a tile. 1, or one for each segment.
};

Float32Plan plan_float32_product(Index m, Index n, Index k);

/// The tensor cores' tiles. Both add in the same order, so the choice changes no bit.
enum class TileSize : std::uint8_t { large, small };

TileSize plan_tile_size(Index m, Index n);

/// The threadblock swizzle: blocks that run together take their tiles from bands this many tiles
/// wide, so that they share the second-level cache. CUTLASS's Hopper kernel pads both counts of
/// tiles to whole bands, and computes the padding too. Rows of tiles come in `cluster`s.
int plan_swizzle(Index row_tiles, Index column_tiles, int cluster, int multiprocessors);

}  // namespace wavetile::cuda
