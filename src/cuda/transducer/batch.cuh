// How the transducer's kernels find their way in a batch, whose lengths the host may never see.
#pragma once

#include "cuda/elements.cuh"
#include "transducer/rnnt.h"

namespace wavetile::cuda {

using transducer::Arcs;
using transducer::LatticeCell;
using transducer::no_label;
using transducer::Rnnt;
using transducer::RowGradient;
using transducer::Softmax;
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

/// One whose lengths are out of range has no frames, so no kernel follows them.
__device__ __forceinline__ bool is_valid(const Utterance& utterance) {
  return utterance.frames > 0;
}

struct Cell {
  Index index;
  Index b;
  Index t;
  Index u;
  Utterance utterance;

  __device__ bool is_node() const { return t < utterance.frames && u <= utterance.labels; }
  __device__ bool has_label() const { return t < utterance.frames && u < utterance.labels; }
};

struct Batch : transducer::Geometry {
  Utterance* utterances;
  Indices targets;
  int blank;

  __device__ Cell locate(Index index) const {
    const Index b = is_packed ? packed_owner(index) : index / (padded_frames * padded_width);
    const Utterance utterance = utterances[b];
    const Index t = (index - utterance.first_cell) / utterance.stored_width;
    return {index, b, t, index - utterance.cell(t, 0), utterance};
  }

  /// The last utterance to start by `index`.
  __device__ Index packed_owner(Index index) const {
    Index low = 0;
    for (Index high = size; high - low > 1;) {
      const Index middle = (low + high) / 2;
      (utterances[middle].first_cell <= index ? low : high) = middle;
    }
    return low;
  }

  /// Also `no_label` for one that is out of range.
  __device__ int label_of(const Cell& cell) const {
    const Index label = cell.has_label() ? targets.at(cell.b, cell.u) : no_label;
    return label >= 0 && label < classes ? static_cast<int>(label) : no_label;
  }
};

/// The threads of a block, in groups of a power of two that each share a row.
struct RowGroups {
  int log2_lanes;

  __device__ int lanes() const { return 1 << log2_lanes; }
  __device__ int lane() const { return thread_in_block() & (lanes() - 1); }
  __device__ int rows_in_block() const { return block_threads >> log2_lanes; }
  __device__ Index first_cell() const { return Index{blockIdx.x} * rows_in_block(); }
  __device__ Index own_cell() const { return first_cell() + (thread_in_block() >> log2_lanes); }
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

  __device__ Element* at(const Cell& cell) const {
    return data + (cell.index * cell_stride + cell.b * batch_stride + cell.t * frame_stride +
                   cell.u * position_stride);
  }
};

/// A padded utterance's lengths against the tensors, or a packed one's against all the rows.
__device__ __forceinline__ bool are_in_range(const Batch& batch, Index frames, Index labels) {
  if (frames < 1 || labels < 0 || labels > batch.max_labels) return false;
  return batch.is_packed ? frames <= batch.cells / (labels + 1)
                         : frames <= batch.padded_frames && labels < batch.padded_width;
}

/// The sum of `value` over this lane and those below it.
__device__ __forceinline__ Index running_sum(Index value) {
  for (int distance = 1; distance < warp_lanes; distance *= 2) {
    const Index below = __shfl_up_sync(whole_warp, value, static_cast<unsigned>(distance));
    if (thread_in_block() >= distance) value += below;
  }
  return value;
}

/// Fills `batch.utterances`, with one warp. A bad length in packed logits loses the place of every
/// later utterance, and rows that are left over count against the last.
static __global__ void __launch_bounds__(warp_lanes)
    describe_utterances(Batch batch, Indices logit_lengths, Indices target_lengths) {
  const Index too_many = batch.cells + 1;
  Index cells_before = 0;
  for (Index first = 0; first < batch.size; first += warp_lanes) {
    const Index b = first + thread_in_block();
    const Index frames = b < batch.size ? logit_lengths.at(b) : 0;
    const Index labels = b < batch.size ? target_lengths.at(b) : 0;
    bool fits = are_in_range(batch, frames, labels);
    Index cells = batch.padded_frames * batch.padded_width;
    if (batch.is_packed) cells = fits ? frames * (labels + 1) : too_many;

    const Index end = cells_before + running_sum(cells);
    fits &= b == batch.size - 1 ? end == batch.cells : end <= batch.cells;
    if (b < batch.size) {
      batch.utterances[b] =
          fits ? batch.place(frames, labels, end - cells) : batch.place(0, 0, end - cells);
    }
    cells_before = __shfl_sync(whole_warp, end < too_many ? end : too_many, warp_lanes - 1);
  }
}

}  // namespace wavetile::cuda
