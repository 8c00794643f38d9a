// How the transducer's kernels find their way in a batch, whose lengths the host may never see.
#pragma once

#include <bit>

#include "cuda/call.h"
#include "cuda/elements.cuh"
#include "transducer/saved_cells.h"

namespace wavetile::cuda {

using transducer::Arcs;
using transducer::ConstSavedCells;
using transducer::LogProbs;
using transducer::no_label;
using transducer::Rnnt;
using transducer::RowGradient;
using transducer::SavedCells;
using transducer::Softmax;
using transducer::Step;
using transducer::Utterance;

/// Labels or lengths, in GPU memory.
struct Indices {
  const void* data;
  bool are_64_bit;
  Index strides[2];

  __device__ Index at(Index b, Index u = 0) const {
    const Index offset = b * strides[0] + u * strides[1];
    return are_64_bit ? static_cast<const std::int64_t*>(data)[offset]
                      : static_cast<const std::int32_t*>(data)[offset];
  }
};

/// An utterance whose lengths are out of range is given no frames, so no kernel uses them.
__device__ __forceinline__ bool is_valid(const Utterance& utterance) {
  return utterance.frames > 0;
}

struct Cell {
  Index index;
  Index b;
  Index t;
  Index u;
  Utterance utterance;

  __device__ bool is_real() const { return t < utterance.frames && u <= utterance.labels; }
  __device__ bool has_label() const { return t < utterance.frames && u < utterance.labels; }
  __device__ Cell moved(Index frames, Index labels) const {
    return {utterance.cell(t + frames, u + labels), b, t + frames, u + labels, utterance};
  }
};

/// Binary search: which of `count` consecutive ranges holds `index`.
template <class Start>
__device__ __forceinline__ Index find_range(Index index, Index count, const Start& start_of) {
  Index low = 0;
  for (Index high = count; high - low > 1;) {
    const Index middle = (low + high) / 2;
    (start_of(middle) <= index ? low : high) = middle;
  }
  return low;
}

struct Batch : transducer::Geometry {
  Utterance* utterances;
  Indices targets;
  int blank;

  __device__ Cell locate(Index index) const {
    const Index b = is_packed
                        ? find_range(index, size, [&](Index i) { return utterances[i].first_cell; })
                        : index / (padded_frames * padded_width);
    return locate(index, b);
  }

  __device__ Cell locate(Index index, Index b) const {
    const Utterance utterance = utterances[b];
    const Index t = (index - utterance.first_cell) / utterance.stored_width;
    return {index, b, t, index - utterance.cell(t, 0), utterance};
  }

  /// The label that a cell emits next. A label that is out of range gives `no_label` too.
  __device__ int label_of(const Cell& cell) const {
    const Index label = cell.has_label() ? targets.at(cell.b, cell.u) : no_label;
    return label >= 0 && label < classes ? static_cast<int>(label) : no_label;
  }
};

enum class Numbering : std::uint8_t {
  as_stored,
  /// Without padding, for logits that are not stored. If the host cannot read the lengths, the
  /// batch still counts every cell, and those after the last real one are unused.
  packed,
};

/// Queues the kernel that reads the lengths.
Batch describe_batch(const transducer::Problem& problem, Numbering numbering, Call& call);

/// Room for what a loss saves of `count` cells.
inline void* allocate_cells(const Batch& batch, Index count, Workspace& workspace) {
  return workspace.allocate<float>(
      saturating_product(count, transducer::lattice_width(batch.durations)));
}

/// The threads of a block, in groups of a power of two that each share a row.
struct RowGroups {
  explicit RowGroups(int lanes) : log2_lanes(std::countr_zero(static_cast<unsigned>(lanes))) {}

  Index blocks_for(Index rows) const { return ceil_div(rows, rows_in_block()); }

  constexpr int lanes() const { return 1 << log2_lanes; }
  constexpr int rows_in_block() const { return block_threads >> log2_lanes; }
  __device__ int lane() const { return thread_in_block() & (lanes() - 1); }
  __device__ Index first_row() const { return Index{blockIdx.x} * rows_in_block(); }
  __device__ Index own_row() const { return first_row() + (thread_in_block() >> log2_lanes); }

  int log2_lanes;
};

/// The logits or their gradient. Packed ones have only a stride for cells, and padded ones none.
template <class Element>
struct Rows {
  Element* data;
  Index cell_stride;
  Index batch_stride;
  Index frame_stride;
  Index position_stride;
  Index class_stride;

  /// If the rows are packed, the cell has row number `row`.
  __device__ Element* at(const Cell& cell, Index row) const {
    return data + (row * cell_stride + cell.b * batch_stride + cell.t * frame_stride +
                   cell.u * position_stride);
  }
  __device__ Element* at(const Cell& cell) const { return at(cell, cell.index); }
};

template <class Element, class Void>
Rows<Element> rows_of(const BasicTensorView<Void>& view) {
  auto* data = static_cast<Element*>(view.data());
  if (view.rank() == 2) return {data, view.stride(0), 0, 0, 0, view.stride(1)};
  return {data, 0, view.stride(0), view.stride(1), view.stride(2), view.stride(3)};
}

}  // namespace wavetile::cuda
