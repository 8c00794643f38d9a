// The sweep stage, for RNN-T's two steps. alpha is the log-probability of reaching a node, and beta
// that of finishing from it. Neither needs the other, so each has its own block.
#pragma once

#include <limits>

#include "cuda/transducer/batch.cuh"
#include "cuda/transducer/log_add.cuh"

namespace wavetile::cuda {

inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

struct SweepJob {
  Batch batch;
  /// The frames that a label takes up: 1 with one symbol a frame, and otherwise 0.
  int label_frames;
  const Arcs* arcs;
  double* alpha;
  double* beta;
  double* log_likelihoods;
};

/// One thread's column of a lattice. Beta is alpha in a mirror, so both count frames i and columns
/// j from the corner where they start.
template <bool IsBeta>
class Column {
 public:
  __device__ Column(const SweepJob& job, const Utterance& utterance, Index j)
      : arcs_(job.arcs),
        values_(IsBeta ? job.beta : job.alpha),
        origin_(IsBeta ? utterance.cell(utterance.frames - 1, utterance.labels - j)
                       : utterance.cell(0, j)),
        frame_step_(IsBeta ? -utterance.stored_width : utterance.stored_width),
        frames_(j <= utterance.labels ? utterance.frames : 0),
        carried_(j == 0 ? 0 : never) {}

  __device__ bool has(Index i) const { return i >= 0 && i < frames_; }
  __device__ Arcs arcs(Index i) const { return has(i) ? arcs_[cell(i)] : Arcs{}; }

  /// Computes frame i from the one before and the column before. Returns what the next column
  /// takes.
  __device__ double advance(Index i, const Arcs& arcs, double handed) {
    const double value =
        IsBeta ? log_add(carried_ + arcs.blank, handed + arcs.label) : log_add(carried_, handed);
    values_[cell(i)] = value;
    carried_ = IsBeta ? value : value + arcs.blank;
    return IsBeta ? value : value + arcs.label;
  }

  /// What `advance` returned for frame i of the column before, which an earlier strip finished.
  __device__ double handed_by_last_strip(Index i) const {
    return IsBeta ? values_[cell(i) + 1] : values_[cell(i) - 1] + arcs_[cell(i) - 1].label;
  }

  __device__ double carried() const { return carried_; }

 private:
  __device__ Index cell(Index i) const { return origin_ + i * frame_step_; }

  const Arcs* arcs_;
  double* values_;
  Index origin_;
  Index frame_step_;
  Index frames_;
  double carried_;
};

/// Two rows, so that one barrier a step is enough.
using Handover = double[2][max_sweep_threads];

/// Sweeps the block's columns from `first` on. Each thread lags its neighbour by a frame, so that a
/// step is an anti-diagonal; with one symbol a frame, no lag is needed. Returns what the thread's
/// column carries out of its last frame, or NaN if one of its arcs is NaN or +inf.
template <bool IsBeta>
__device__ __forceinline__ double sweep_strip(const SweepJob& job, const Utterance& utterance,
                                              Index first, Handover& handover) {
  const int lane = thread_in_block();
  const Index last_lane =
      utterance.labels - first < blockDim.x ? utterance.labels - first : Index{blockDim.x} - 1;
  const Index lag = 1 - job.label_frames;
  Column<IsBeta> column(job, utterance, first + lane);
  bool is_sound = true;
  Index i = -lag * lane;
  Arcs arcs = column.arcs(i);
  for (Index step = 0; step < utterance.frames + lag * last_lane; ++step, ++i) {
    const Arcs next_arcs = column.arcs(i + 1);  // They arrive while this step computes.
    if (column.has(i)) {
      double handed = never;
      if (i >= job.label_frames && first + lane > 0) {
        handed = lane > 0 ? handover[(step + 1) & 1][lane - 1]
                          : column.handed_by_last_strip(i - job.label_frames);
      }
      handover[step & 1][lane] = column.advance(i, arcs, handed);
      is_sound &= arcs.blank + arcs.label < -never;
    }
    arcs = next_arcs;
    __syncthreads();
  }
  return is_sound ? column.carried() : not_a_number;
}

/// The first `batch.size` blocks find alpha and the likelihoods, and any others beta.
static __global__ void __launch_bounds__(max_sweep_threads)
    sweep_lattices(const __grid_constant__ SweepJob job) {
  __shared__ Handover handover;
  const bool is_beta = blockIdx.x >= job.batch.size;
  const Index b = blockIdx.x - (is_beta ? job.batch.size : 0);
  const Utterance utterance = job.batch.utterances[b];
  bool is_sound = is_valid(utterance);
  double carried = 0;
  for (Index first = 0; first <= utterance.labels; first += blockDim.x) {
    carried = is_beta ? sweep_strip<true>(job, utterance, first, handover)
                      : sweep_strip<false>(job, utterance, first, handover);
    is_sound &= !std::isnan(carried);
  }
  is_sound = __syncthreads_and(is_sound ? 1 : 0) != 0;
  if (!is_beta && thread_in_block() == utterance.labels % blockDim.x) {
    job.log_likelihoods[b] = is_sound ? carried : not_a_number;
  }
}

/// The log-probability of finishing from (t, u), which may lie beyond the last frame.
__device__ __forceinline__ double beta_at(const SweepJob& job, const Utterance& utterance, Index t,
                                          Index u) {
  if (t >= utterance.frames || u > utterance.labels) return never;
  return job.beta[utterance.cell(t, u)];
}

/// Replaces each softmax in the lattice with its row's gradient, with a thread for each cell.
static __global__ void __launch_bounds__(block_threads)
    settle_cells(const __grid_constant__ SweepJob job, Rnnt rnnt, bool fused_log_softmax,
                 LatticeCell* lattice) {
  const Index index = thread_in_grid();
  if (index >= job.batch.cells) return;
  const Cell cell = job.batch.locate(index);
  const Utterance& utterance = cell.utterance;
  const double log_likelihood = job.log_likelihoods[cell.b];
  if (!cell.is_node() || !(log_likelihood > never)) {
    const bool is_nan = std::isnan(log_likelihood) && (cell.is_node() || !is_valid(utterance));
    const float entry = is_nan ? NAN : 0;
    lattice[index].gradient = {0, entry, entry, entry};
    return;
  }
  const double reach = job.alpha[index] - log_likelihood;
  // The cap matters when logits near -1e30 leave even float64 no digits.
  const auto posterior = [&](double rest) { return exp(fmin(reach + rest, 0.0)); };
  const Arcs arcs = job.arcs[index];
  const bool is_last = cell.t == utterance.frames - 1 && cell.u == utterance.labels;
  const double after_blank = is_last ? 0 : beta_at(job, utterance, cell.t + 1, cell.u);
  const double after_label = beta_at(job, utterance, cell.t + job.label_frames, cell.u + 1);
  const Arcs posteriors =
      rnnt.for_gradient({posterior(arcs.blank + after_blank), posterior(arcs.label + after_label)});
  Arcs probabilities{};
  if (fused_log_softmax) {
    probabilities = {exp(arcs.blank),
                     exp(fmin(arcs.label - rnnt.delay_bonus(utterance, cell.t), 0.0))};
  }
  lattice[index].gradient =
      transducer::row_gradient(lattice[index].softmax, probabilities, posteriors,
                               job.batch.label_of(cell) == job.batch.blank);
}

/// The costs, or the one that they reduce to.
struct Costs {
  float* data;
  Index stride;
  bool are_reduced;
  double divisor;  ///< Of their sum.
};

/// With one warp, which adds in the same order every time.
static __global__ void __launch_bounds__(warp_lanes)
    write_costs(const double* log_likelihoods, Index batch_size, Costs costs) {
  double sum = 0;
  for (Index b = thread_in_block(); b < batch_size; b += warp_lanes) {
    sum -= log_likelihoods[b];
    if (!costs.are_reduced)
      costs.data[b * costs.stride] = static_cast<float>(0 - log_likelihoods[b]);
  }
  for (int distance = 1; distance < warp_lanes; distance *= 2) {
    sum += __shfl_xor_sync(whole_warp, sum, distance);
  }
  if (costs.are_reduced && thread_in_block() == 0)
    *costs.data = static_cast<float>(sum / costs.divisor);
}

}  // namespace wavetile::cuda
