// The score stage: one read of each row of logits gives the log-probabilities of its two arcs.
#pragma once

#include <cfloat>

#include "cuda/transducer/batch.cuh"

namespace wavetile::cuda {

/// A sum of exponentials, as exp(peak) * sum. The peak starts finite, so that a class masked with
/// -inf adds 0 and not NaN.
struct ExpSum {
  float peak;
  double sum;

  static __device__ ExpSum empty() { return {-FLT_MAX, 0}; }

  __device__ void raise_peak(float value) {
    const float higher = fmaxf(peak, value);
    sum *= static_cast<double>(__expf(peak - higher));
    peak = higher;
  }

  __device__ void add(const float (&logits)[row_batch]) {
    float highest = logits[0];
#pragma unroll
    for (const float logit : logits) highest = fmaxf(highest, logit);
    raise_peak(highest);
    float terms = 0;
#pragma unroll
    for (const float logit : logits) terms += __expf(logit - peak);
    sum += static_cast<double>(terms);
  }

  __device__ void add(ExpSum other) {
    raise_peak(other.peak);
    other.raise_peak(peak);
    sum += other.sum;
  }
};

struct ScoreJob {
  Batch batch;
  RowGroups groups;
  bool fused_log_softmax;
  Rnnt rnnt;
  Arcs* arcs;
  LatticeCell* lattice;  ///< Null when no gradient will follow.
};

/// A lane's next `row_batch` logits, from the class `first` on. Those past the row's end are -inf.
template <int Chunk, bool InWholeChunks, class Element>
__device__ __forceinline__ void read_batch(const Element* row, Index class_stride, int first,
                                           const ScoreJob& job, float (&logits)[row_batch]) {
  Pack<Element, Chunk> masked;
#pragma unroll
  for (Element& value : masked.values) value = narrow<Element>(-INFINITY);
  Loaded<Element, Chunk> chunks[row_batch / Chunk];
#pragma unroll
  for (int i = 0; i < row_batch / Chunk; ++i) {
    const int start = first + i * job.groups.lanes() * Chunk;
    chunks[i] = Loaded<Element, Chunk>::from(masked);
    if (start >= job.batch.classes) continue;
    if constexpr (InWholeChunks) {
      chunks[i] = load<Chunk>(row + start);
    } else {
      Pack<Element, Chunk> gathered;
#pragma unroll
      for (int j = 0; j < Chunk; ++j) gathered.values[j] = row[(start + j) * class_stride];
      chunks[i] = Loaded<Element, Chunk>::from(gathered);
    }
  }
#pragma unroll
  for (int i = 0; i < row_batch; ++i) logits[i] = widen(chunks[i / Chunk][i % Chunk]);
}

/// How many logits this lane reads before that of a class; negative if it never does.
template <int Chunk>
__device__ __forceinline__ int place_in_lane(int wanted, RowGroups groups) {
  const int chunk = wanted / Chunk;
  const bool is_own = wanted >= 0 && (chunk & (groups.lanes() - 1)) == groups.lane();
  return is_own ? (chunk >> groups.log2_lanes) * Chunk + wanted % Chunk : -1;
}

/// One lane's share of the classes that no arc uses. A confident model puts nearly all the mass on
/// the two arcs, and adding those in float32 would round away the rest: the loss.
template <int Chunk, bool InWholeChunks, class Element>
__device__ __forceinline__ ExpSum sum_other_classes(const Element* row, Index class_stride,
                                                    int label, const ScoreJob& job) {
  const int blank_place = place_in_lane<Chunk>(job.batch.blank, job.groups);
  const int label_place = place_in_lane<Chunk>(label, job.groups);
  ExpSum others = ExpSum::empty();
#pragma unroll 1
  for (int first = job.groups.lane() * Chunk, done = 0; first < job.batch.classes;
       first += job.groups.lanes() * row_batch, done += row_batch) {
    float logits[row_batch];
    read_batch<Chunk, InWholeChunks>(row, class_stride, first, job, logits);
    const auto bit_of = [&](int place) {
      return place >= done && place < done + row_batch ? 1U << (place - done) : 0U;
    };
    const unsigned arcs = bit_of(blank_place) | bit_of(label_place);
#pragma unroll
    for (int i = 0; i < row_batch; ++i) {
      if ((arcs >> i & 1U) != 0) logits[i] = -INFINITY;
    }
    others.add(logits);
  }
  return others;
}

/// The total over each `lanes` neighbours in a warp, all of whose threads must call this.
__device__ __forceinline__ ExpSum add_across_lanes(ExpSum own, int lanes) {
  float peak = own.peak;
  for (int distance = 1; distance < lanes; distance *= 2) {
    peak = fmaxf(peak, __shfl_xor_sync(whole_warp, peak, distance));
  }
  own.raise_peak(peak);
  for (int distance = 1; distance < lanes; distance *= 2) {
    own.sum += __shfl_xor_sync(whole_warp, own.sum, distance);
  }
  return own;
}

/// Turns the arcs' logits into log-probabilities, and returns the row's softmax.
__device__ __forceinline__ Softmax normalise(Arcs& arcs, ExpSum others, bool label_is_blank) {
  others.raise_peak(fmaxf(static_cast<float>(arcs.blank), static_cast<float>(arcs.label)));
  const auto shift = static_cast<double>(others.peak);
  arcs = {arcs.blank - shift, arcs.label - shift};
  double sum = others.sum + exp(arcs.blank) + (label_is_blank ? 0 : exp(arcs.label));
  // A row masked throughout has no arcs. Any positive sum keeps them at -inf.
  if (sum == 0) sum = 1;
  const double log_sum = log(sum);
  arcs = {arcs.blank - log_sum, arcs.label - log_sum};
  const float inverse = 1 / static_cast<float>(sum);
  return {others.peak, inverse, static_cast<float>(others.sum) * inverse};
}

template <class Element>
__device__ __forceinline__ void write_arcs(const ScoreJob& job, const Rows<const Element>& logits,
                                           const Cell& cell, ExpSum others) {
  const int label = job.batch.label_of(cell);
  // The sum has just left these two in the cache.
  const auto logit = [&](int index) { return widen(logits.at(cell)[index * logits.class_stride]); };
  const float absent = cell.has_label() ? NAN : -INFINITY;
  Arcs arcs{static_cast<double>(logit(job.batch.blank)),
            static_cast<double>(label == no_label ? absent : logit(label))};
  const Softmax softmax = job.fused_log_softmax ? normalise(arcs, others, label == job.batch.blank)
                                                : transducer::no_softmax();
  // The sweep itself knows that only a blank may end a path.
  arcs.label += job.rnnt.delay_bonus(cell.utterance, cell.t);
  job.arcs[cell.index] = arcs;
  if (job.lattice != nullptr) job.lattice[cell.index].softmax = softmax;
}

/// Four blocks to a multiprocessor leave a thread 64 registers, too few for 32 single loads.
template <int Chunk, bool InWholeChunks, class Element>
__global__ void __launch_bounds__(block_threads, (InWholeChunks && Chunk > 1) ? 4 : 2)
    score_rows(const __grid_constant__ ScoreJob job, Rows<const Element> logits) {
  const Batch& batch = job.batch;
  const RowGroups groups = job.groups;
  ExpSum others = ExpSum::empty();
  if (job.fused_log_softmax && groups.own_cell() < batch.cells) {
    const Cell cell = batch.locate(groups.own_cell());
    if (cell.is_node()) {
      others = sum_other_classes<Chunk, InWholeChunks>(logits.at(cell), logits.class_stride,
                                                       batch.label_of(cell), job);
    }
  }
  __shared__ ExpSum sums[block_threads];
  sums[thread_in_block()] =
      add_across_lanes(others, groups.lanes() < warp_lanes ? groups.lanes() : warp_lanes);
  __syncthreads();

  // The rest is in float64, so it goes to as few warps as possible: a thread for each row.
  const Index index = groups.first_cell() + thread_in_block();
  if (thread_in_block() >= groups.rows_in_block() || index >= batch.cells) return;
  const ExpSum* of_row = sums + (thread_in_block() << groups.log2_lanes);
  others = of_row[0];
#pragma unroll 1
  for (int lane = warp_lanes; lane < groups.lanes(); lane += warp_lanes) others.add(of_row[lane]);
  if (const Cell cell = batch.locate(index); cell.is_node()) write_arcs(job, logits, cell, others);
}

}  // namespace wavetile::cuda
