// RNN-T stage 1: one read of each row of logits gives the log-probabilities of its two arcs.
#pragma once

#include <cfloat>

#include "cuda/kernels/rnnt_batch.cuh"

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

struct LogProbJob {
  Batch batch;
  RowPlan plan;
  bool fused_log_softmax;
  double delay_penalty;
  Arcs* arcs;
  LatticeCell* lattice;  ///< Null when no gradient will follow.
};

/// Chunks past the end of the row are -inf.
template <int Chunk, class Element>
__device__ __forceinline__ void read_batch(const Element* row, Index class_stride, int first,
                                           const LogProbJob& job, float (&logits)[row_batch]) {
  Pack<Element, Chunk> chunks[row_batch / Chunk];
#pragma unroll
  for (int i = 0; i < row_batch / Chunk; ++i) {
    const int start = first + i * job.plan.lanes * Chunk;
    if (start >= job.batch.classes) {
#pragma unroll
      for (Element& value : chunks[i].values) value = narrow<Element>(-INFINITY);
    } else if (job.plan.reads_whole_chunks) {
      chunks[i] = load<Chunk>(row + start);
    } else {
#pragma unroll
      for (int j = 0; j < Chunk; ++j) chunks[i].values[j] = row[(start + j) * class_stride];
    }
  }
#pragma unroll
  for (int i = 0; i < row_batch; ++i) logits[i] = widen(chunks[i / Chunk].values[i % Chunk]);
}

/// One lane's share of the classes that no arc uses. A confident model puts nearly all the mass on
/// the two arcs, and adding those in float32 would round away the rest: the loss.
template <int Chunk, class Element>
__device__ __forceinline__ ExpSum sum_other_classes(const Element* row, Index class_stride,
                                                    int lane, int label, const LogProbJob& job) {
  const int chunk_stride = job.plan.lanes * Chunk;
  const int batch_stride = job.plan.lanes * row_batch;
  ExpSum others = ExpSum::empty();
  for (int first = lane * Chunk; first < job.batch.classes; first += batch_stride) {
    float logits[row_batch];
    read_batch<Chunk>(row, class_stride, first, job, logits);
#pragma unroll
    for (const int arc : {job.batch.blank, label}) {
      const int distance = arc - first;
      if (distance < 0 || distance >= batch_stride || (distance & (chunk_stride - 1)) >= Chunk) {
        continue;
      }
#pragma unroll
      for (int i = 0; i < row_batch; ++i) {
        if (i / Chunk * chunk_stride + i % Chunk == distance) logits[i] = -INFINITY;
      }
    }
    others.add(logits);
  }
  return others;
}

/// Gives the first of each `lanes` threads their total. Every thread of the block must call it.
__device__ __forceinline__ ExpSum add_across_lanes(ExpSum own, int lanes) {
  const int in_warp = lanes < warp_lanes ? lanes : warp_lanes;
  float peak = own.peak;
  for (int distance = 1; distance < in_warp; distance *= 2) {
    peak = fmaxf(peak, __shfl_xor_sync(whole_warp, peak, distance));
  }
  own.raise_peak(peak);
  for (int distance = 1; distance < in_warp; distance *= 2) {
    own.sum += __shfl_xor_sync(whole_warp, own.sum, distance);
  }
  if (lanes <= warp_lanes) return own;

  __shared__ ExpSum of_warps[block_threads / warp_lanes];
  const int warp = thread_in_block() / warp_lanes;
  if (thread_in_block() % warp_lanes == 0) of_warps[warp] = own;
  __syncthreads();
  if ((thread_in_block() & (lanes - 1)) == 0) {
    for (int other = 1; other < lanes / warp_lanes; ++other) own.add(of_warps[warp + other]);
  }
  return own;
}

/// Turns the arcs' logits into log-probabilities, and returns the softmax's terms.
__device__ __forceinline__ LatticeCell normalise(Arcs& arcs, ExpSum others, bool label_is_blank) {
  others.raise_peak(fmaxf(static_cast<float>(arcs.blank), static_cast<float>(arcs.label)));
  const auto shift = static_cast<double>(others.peak);
  arcs = {arcs.blank - shift, arcs.label - shift};
  double sum = others.sum + exp(arcs.blank) + (label_is_blank ? 0 : exp(arcs.label));
  // A row masked throughout has no arcs. Any positive sum keeps them at -inf.
  if (sum == 0) sum = 1;
  const double log_sum = log(sum);
  arcs = {arcs.blank - log_sum, arcs.label - log_sum};
  return {others.peak, 1 / static_cast<float>(sum), 0, 0};
}

template <int Chunk, class Element>
__global__ void __launch_bounds__(block_threads)
    compute_log_probs(const __grid_constant__ LogProbJob job, Rows<const Element> logits) {
  const Batch& batch = job.batch;
  const int lane = thread_in_block() & (job.plan.lanes - 1);
  const Index index = thread_in_grid() / job.plan.lanes;
  // Threads without a node stay for the shuffles and the barrier.
  const Cell cell = index < batch.cells ? batch.locate(index) : Cell{};
  const Element* row = logits.at(cell);
  const int label = batch.label_of(cell);

  ExpSum others = ExpSum::empty();
  if (job.fused_log_softmax) {
    if (cell.is_node())
      others = sum_other_classes<Chunk>(row, logits.class_stride, lane, label, job);
    others = add_across_lanes(others, job.plan.lanes);
  }
  if (lane != 0 || !cell.is_node()) return;

  // These two come from the cache.
  const float absent = cell.has_label() ? NAN : -INFINITY;
  const float blank_logit = widen(row[batch.blank * logits.class_stride]);
  const float label_logit =
      label == Batch::no_label ? absent : widen(row[label * logits.class_stride]);
  Arcs arcs{static_cast<double>(blank_logit), static_cast<double>(label_logit)};
  const LatticeCell softmax =
      job.fused_log_softmax ? normalise(arcs, others, label == batch.blank) : LatticeCell{};
  arcs.label += job.delay_penalty * static_cast<double>(cell.utterance.frames - 1 - 2 * cell.t) / 2;
  job.arcs[index] = arcs;
  if (job.lattice != nullptr) job.lattice[index] = softmax;
}

}  // namespace wavetile::cuda
