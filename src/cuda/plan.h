// How each operator's work is shaped for a GPU. Plain data, made without one.
#pragma once

#include <array>

#include "core/arithmetic.h"
#include "wavetile/tensor_view.h"

namespace wavetile::cuda {

inline constexpr int warp_lanes = 32;
/// Of every kernel but the lattice's. Eight warps let a multiprocessor hold several blocks.
inline constexpr int block_threads = 256;
/// The widest access.
inline constexpr int pack_bytes = 16;

/// The bytes since the last multiple of `pack_bytes`.
inline Index misalignment(const void* address) {
  return static_cast<Index>(reinterpret_cast<std::uintptr_t>(address) % pack_bytes);
}

/// An element-wise walk over an output and two inputs, in items of one element or of a whole pack.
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

/// The logits that a thread of the row stage holds at once: 64 bytes or more in flight, and
/// few enough that their sum in float32 drifts by under 5e-7.
inline constexpr int row_batch = 32;

/// `lanes` threads share a row of logits, and take turns at chunks of `chunk` classes. Those two
/// fix the order of the sum, so they depend on V and the type alone.
struct RowPlan {
  int lanes;
  int chunk;
  bool reads_whole_chunks;  ///< In one access each, which needs the layout to allow it.
};

RowPlan plan_rows(const ConstTensorView& logits);

/// The most that a block may have. A lattice with more columns is swept in strips.
inline constexpr int max_sweep_threads = 1024;

/// For lattices of at most `columns`, which is U + 1.
int plan_sweep_threads(Index columns);

/// A matrix of a product, as its kernel will see it.
struct MatrixPlan {
  bool is_copy;  ///< In scratch of the plan's sizes, rather than where it lies.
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

/// Blocks that run together take their tiles from bands this many wide, so that they share the
/// second-level cache. CUTLASS's Hopper kernel pads both counts of tiles to whole bands, and
/// computes the padding too. Rows of tiles come in `cluster`s.
int plan_band_tiles(Index row_tiles, Index column_tiles, int cluster, int multiprocessors);

}  // namespace wavetile::cuda
