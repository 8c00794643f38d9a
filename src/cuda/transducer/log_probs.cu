#include <cfloat>

#include "core/host_access.h"
#include "cuda/collectives.cuh"
#include "cuda/device.h"
#include "cuda/transducer/log_probs.cuh"

namespace wavetile::cuda {
namespace {

/// The online softmax's sum of exponentials, as exp(maximum) * sum. The maximum starts finite, so
/// that a class masked with -inf adds 0 and not NaN.
struct OnlineSoftmax {
  float maximum;
  double sum;

  static __device__ OnlineSoftmax empty() { return {-FLT_MAX, 0}; }

  __device__ void raise_maximum(float value) {
    const float higher = fmaxf(maximum, value);
    sum *= static_cast<double>(__expf(maximum - higher));
    maximum = higher;
  }

  template <int Count>
  __device__ void add(const float (&logits)[Count]) {
    float highest = logits[0];
#pragma unroll
    for (const float logit : logits) highest = fmaxf(highest, logit);
    raise_maximum(highest);
    float terms = 0;
#pragma unroll
    for (const float logit : logits) terms += __expf(logit - maximum);
    sum += static_cast<double>(terms);
  }

  __device__ void add(OnlineSoftmax other) {
    raise_maximum(other.maximum);
    other.raise_maximum(maximum);
    sum += other.sum;
  }
};

struct LogProbsJob {
  __device__ Cell cell_of(Index row) const {
    return batch.locate(row_cells != nullptr ? row_cells[row] : row);
  }

  Batch batch;
  RowGroups groups;
  Index rows;
  const Index* row_cells;
  const float* bias;
  bool fused_log_softmax;
  Rnnt rnnt;
  LogProbs log_probs;
  SavedCells cells;
};

/// Eight 16-bit elements from any address, in five accesses that touch nothing else.
template <class Element>
__device__ __forceinline__ RawPack<Element, 8> load_in_words(const Element* address) {
  const auto skipped = static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(address) / 2 % 2);
  const auto* words = reinterpret_cast<const std::uint32_t*>(address + skipped);
  const auto* halves = reinterpret_cast<const std::uint16_t*>(address);
  const std::uint32_t ends = halves[skipped != 0 ? 0 : 6] | std::uint32_t{halves[7]} << 16U;
  // The byte selector takes the second of two words, or if the address is not on a word, the halves
  // on each side of their boundary.
  const unsigned choice = skipped != 0 ? 0x5432 : 0x7654;
  return {{__byte_perm(ends << 16U, words[0], choice), __byte_perm(words[0], words[1], choice),
           __byte_perm(words[1], words[2], choice),
           __byte_perm(words[2], ends, skipped != 0 ? 0x7632 : 0x7654)}};
}

/// The pack of classes from `first` on.
template <int AccessBytes, class Element>
__device__ __forceinline__ auto load_chunk(const Element* row, Index class_stride, int first) {
  constexpr int size = pack_size<Element>;
  if constexpr (AccessBytes == strided_access) {
    Pack<Element, size> gathered;
#pragma unroll
    for (int i = 0; i < size; ++i) gathered.values[i] = row[(first + i) * class_stride];
    return RawPack<Element, size>::from(gathered);
  } else if constexpr (AccessBytes == 4 && sizeof(Element) == 2) {
    return load_in_words(row + first);
  } else {
    constexpr int step = AccessBytes / static_cast<int>(sizeof(Element));
    RawPack<Element, step> parts[size / step];
#pragma unroll
    for (int i = 0; i < size; i += step) parts[i / step] = load<step>(row + first + i);
    RawPack<Element, size> chunk;
    memcpy(static_cast<void*>(&chunk), parts, sizeof chunk);
    return chunk;
  }
}

/// The classes that are read in whole chunks.
template <class Element>
__device__ __forceinline__ int chunked_classes(const Batch& batch) {
  return batch.classes - batch.classes % pack_size<Element>;
}

/// A lane's next `row_batch` logits, from the class `first` on. Returns a bit for each that lies
/// past the last whole chunk. Those repeat that chunk, since ptxas would put the use of one
/// predicated load before the next, where it issues unpredicated ones together.
template <int AccessBytes, bool HasBias, class Element>
__device__ __forceinline__ unsigned read_batch(const Element* row, Index class_stride, int first,
                                               const LogProbsJob& job, float (&logits)[row_batch]) {
  constexpr int size = pack_size<Element>;
  const int last = chunked_classes<Element>(job.batch) - size;
  const auto start_of = [&](int i) { return first + i * job.groups.lanes(); };
  const auto clamped = [&](int i) { return start_of(i) < last ? start_of(i) : last; };
  RawPack<Element, size> chunks[row_batch / size];
  unsigned repeats = 0;
#pragma unroll
  for (int i = 0; i < row_batch; i += size) {
    chunks[i / size] = load_chunk<AccessBytes>(row, class_stride, clamped(i));
    if (start_of(i) > last) repeats |= ((1U << size) - 1) << i;
  }
#pragma unroll
  for (int i = 0; i < row_batch; ++i) logits[i] = widen(chunks[i / size][i % size]);
  if constexpr (HasBias) {
#pragma unroll
    for (int i = 0; i < row_batch; i += size) {
      const RawPack<float, size> bias = load<size>(job.bias + clamped(i));
#pragma unroll
      for (int j = 0; j < size; ++j) logits[i + j] += bias[j];
    }
  }
  return repeats;
}

/// How many logits this lane reads before that of a class; negative if it never does.
template <int Chunk>
__device__ __forceinline__ int index_in_lane(int wanted, RowGroups groups) {
  const int chunk = wanted / Chunk;
  const bool is_own = wanted >= 0 && (chunk & (groups.lanes() - 1)) == groups.lane();
  return is_own ? (chunk >> groups.log2_lanes) * Chunk + wanted % Chunk : -1;
}

/// One lane's share of the classes that no arc uses. A confident model puts nearly all the mass on
/// the two arcs, and adding those in float32 would round away the other classes' mass, which is the
/// whole loss.
template <int AccessBytes, bool HasBias, class Element>
__device__ __forceinline__ OnlineSoftmax sum_other_classes(const Element* row, Index class_stride,
                                                           int label, const LogProbsJob& job) {
  constexpr int chunk = pack_size<Element>;
  const int blank_index = index_in_lane<chunk>(job.batch.blank, job.groups);
  const int label_index = index_in_lane<chunk>(label, job.groups);
  OnlineSoftmax others = OnlineSoftmax::empty();
#pragma unroll 1
  for (int first = job.groups.lane() * chunk, done = 0; first < chunked_classes<Element>(job.batch);
       first += job.groups.lanes() * row_batch, done += row_batch) {
    float logits[row_batch];
    const unsigned repeats =
        read_batch<AccessBytes, HasBias>(row, class_stride, first, job, logits);
    const auto bit_of = [&](int index) {
      return index >= done && index < done + row_batch ? 1U << (index - done) : 0U;
    };
    const unsigned left_out = repeats | bit_of(blank_index) | bit_of(label_index);
#pragma unroll
    for (int i = 0; i < row_batch; ++i) {
      if ((left_out >> i & 1U) != 0) logits[i] = -INFINITY;
    }
    others.add(logits);
  }
  return others;
}

/// The total over each `lanes` neighbours in a warp, all of whose threads must call this.
__device__ __forceinline__ OnlineSoftmax add_across_lanes(OnlineSoftmax own, int lanes) {
  own.raise_maximum(warp_reduce_max(own.maximum, lanes));
  return {own.maximum, warp_reduce_sum(own.sum, lanes)};
}

/// Turns the arcs' logits into log-probabilities, and returns the row's softmax.
__device__ __forceinline__ Softmax normalise(Arcs& arcs, OnlineSoftmax others,
                                             bool label_is_blank) {
  others.raise_maximum(fmaxf(static_cast<float>(arcs.blank), static_cast<float>(arcs.label)));
  const auto shift = static_cast<double>(others.maximum);
  arcs = {arcs.blank - shift, arcs.label - shift};
  double sum = others.sum + exp(arcs.blank) + (label_is_blank ? 0 : exp(arcs.label));
  // A row masked throughout has no arcs. Any positive sum keeps them at -inf.
  if (sum == 0) sum = 1;
  const double log_sum = log(sum);
  arcs = {arcs.blank - log_sum, arcs.label - log_sum};
  const float inverse = 1 / static_cast<float>(sum);
  return {others.maximum, inverse, static_cast<float>(others.sum) * inverse};
}

/// Adds the classes after the last whole chunk, and writes the cell's results.
template <bool HasBias, class Element>
__device__ __forceinline__ void write_arcs(const LogProbsJob& job,
                                           const Rows<const Element>& logits, Index row,
                                           const Cell& cell, OnlineSoftmax others) {
  const int label = job.batch.label_of(cell);
  // The sum has just left most of these in the cache.
  const auto logit = [&](int index) {
    const float stored = widen(logits.at(cell, row)[index * logits.class_stride]);
    return HasBias ? stored + job.bias[index] : stored;
  };
  const int classes = job.batch.classes;
  if (const int first = chunked_classes<Element>(job.batch);
      job.fused_log_softmax && first < classes) {
    float rest[pack_size<Element> - 1];
#pragma unroll
    for (int i = 0; i < pack_size<Element> - 1; ++i) {
      const int index = first + i;
      const float value = logit(index < classes ? index : first);
      rest[i] = index < classes && index != job.batch.blank && index != label ? value : -INFINITY;
    }
    others.add(rest);
  }
  const float absent = cell.has_label() ? NAN : -INFINITY;
  Arcs arcs{static_cast<double>(logit(job.batch.blank)),
            static_cast<double>(label == no_label ? absent : logit(label))};
  const Softmax softmax = job.fused_log_softmax ? normalise(arcs, others, label == job.batch.blank)
                                                : transducer::no_softmax();
  // The lattice pass itself knows that only a blank may end a path.
  arcs.label += job.rnnt.delay_bonus(cell.utterance, cell.t);
  job.log_probs.tokens[cell.index] = arcs;
  if (job.cells.are_saved()) job.cells[cell.index].softmax = softmax;
}

/// Four blocks to a multiprocessor leave a thread 64 registers. That is too few for 32 addresses,
/// or for a batch of the bias.
template <int AccessBytes, bool HasBias, class Element>
__global__ void __launch_bounds__(block_threads, AccessBytes == strided_access || HasBias ? 3 : 4)
    row_log_probs(const __grid_constant__ LogProbsJob job, Rows<const Element> logits) {
  const Batch& batch = job.batch;
  const RowGroups groups = job.groups;
  OnlineSoftmax others = OnlineSoftmax::empty();
  if (job.fused_log_softmax && groups.own_row() < job.rows) {
    const Cell cell = job.cell_of(groups.own_row());
    if (cell.is_real()) {
      others = sum_other_classes<AccessBytes, HasBias>(
          logits.at(cell, groups.own_row()), logits.class_stride, batch.label_of(cell), job);
    }
  }
  __shared__ OnlineSoftmax sums[block_threads];
  sums[thread_in_block()] =
      add_across_lanes(others, groups.lanes() < warp_lanes ? groups.lanes() : warp_lanes);
  __syncthreads();

  // The rest is in float64, so it goes to as few warps as possible: a thread for each row.
  const Index row = groups.first_row() + thread_in_block();
  if (thread_in_block() >= groups.rows_in_block() || row >= job.rows) return;
  const OnlineSoftmax* of_row = sums + (thread_in_block() << groups.log2_lanes);
  others = of_row[0];
#pragma unroll 1
  for (int lane = warp_lanes; lane < groups.lanes(); lane += warp_lanes) others.add(of_row[lane]);
  const Cell cell = job.cell_of(row);
  if (cell.is_real()) write_arcs<HasBias>(job, logits, row, cell, others);
}

/// The log-softmax of each row's last classes, with a thread for each row.
template <class Element>
__global__ void __launch_bounds__(block_threads)
    duration_log_probs(const __grid_constant__ LogProbsJob job, Rows<const Element> logits) {
  if (thread_in_grid() >= job.rows) return;
  const Cell cell = job.cell_of(thread_in_grid());
  if (!cell.is_real()) return;
  const int count = job.batch.durations;
  double* const results = job.log_probs.durations + cell.index * count;
  // The two floors keep durations that are all masked at -inf.
  double maximum = -DBL_MAX;
  for (int duration = 0; duration < count; ++duration) {
    const int index = job.batch.classes + duration;
    const float stored = widen(logits.at(cell, thread_in_grid())[index * logits.class_stride]);
    results[duration] =
        static_cast<double>(job.bias != nullptr ? stored + job.bias[index] : stored);
    maximum = fmax(maximum, results[duration]);
  }
  if (!job.fused_log_softmax) return;
  double sum = 0;
  for (int duration = 0; duration < count; ++duration) sum += exp(results[duration] - maximum);
  const double log_sum = log(sum < 1 ? 1 : sum);
  for (int duration = 0; duration < count; ++duration)
    results[duration] = results[duration] - maximum - log_sum;
}

template <class Element>
auto log_probs_kernel(int access_bytes, bool has_bias) {
  if constexpr (std::is_same_v<Element, float>) {
    if (has_bias) return row_log_probs<pack_bytes, true, Element>;
  }
  if (access_bytes == pack_bytes) return row_log_probs<pack_bytes, false, Element>;
  if (access_bytes == 8) return row_log_probs<8, false, Element>;
  if (access_bytes == 4) return row_log_probs<4, false, Element>;
  return row_log_probs<strided_access, false, Element>;
}

}  // namespace

void compute_log_probs(const Batch& batch, const RnntOptions& options, const LogitRows& rows,
                       const LogProbs& log_probs, const SavedCells& cells, cudaStream_t stream) {
  const RowPlan plan = plan_rows(first_along(rows.logits, rows.logits.rank() - 1, batch.classes));
  const LogProbsJob job{batch,
                        RowGroups(options.fused_log_softmax ? plan.lanes : 1),
                        rows.logits.rank() == 2 ? rows.logits.size(0) : batch.cells,
                        rows.cells,
                        rows.bias,
                        options.fused_log_softmax,
                        Rnnt(options),
                        log_probs,
                        cells};
  with_float_type(rows.logits.dtype(), [&](auto element) {
    using Element = decltype(element);
    const auto logits = rows_of<const Element>(rows.logits);
    launch(log_probs_kernel<Element>(plan.access_bytes, rows.bias != nullptr),
           {job.groups.blocks_for(job.rows), block_threads}, stream, job, logits);
    if (batch.durations == 0) return;
    launch(duration_log_probs<Element>, thread_for_each(job.rows), stream, job, logits);
  });
}

}  // namespace wavetile::cuda
