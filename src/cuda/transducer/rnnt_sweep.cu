#include "cuda/device.h"
#include "cuda/transducer/rnnt_sweep.cuh"

namespace wavetile::cuda {
namespace {

// A thread asks for this many steps' arcs while it computes the last as many. A step's chain of
// float64 instructions is some 200 cycles, and a read from memory 600.
constexpr int steps_ahead = 4;

/// One thread's column of a lattice. Beta is alpha in a mirror, so both count frames i and columns
/// j from the corner where they start.
template <Value Kind>
class Column {
 public:
  __device__ Column(const RnntLattices& lattices, const Utterance& utterance, Index j)
      : arcs_(lattices.arcs),
        values_(lattices.values<Kind>()),
        origin_(is_beta ? utterance.cell(utterance.frames - 1, utterance.labels)
                        : utterance.first_cell),
        frame_step_(is_beta ? -utterance.stored_width : utterance.stored_width),
        frames_(j <= utterance.labels ? utterance.frames : 0),
        carried_(j == 0 ? 0 : impossible) {
    if (frames_ > 0) origin_ += is_beta ? -j : j;
  }

  __device__ bool has(Index i) const { return i >= 0 && i < frames_; }

  /// Of the frames from i on. One that it lacks gets another's, so that no load is predicated.
  __device__ void read(Index i, Arcs (&arcs)[steps_ahead]) const {
#pragma unroll
    for (int k = 0; k < steps_ahead; ++k) arcs[k] = arcs_[cell(has(i + k) ? i + k : 0)];
  }

  /// Computes frame i from the one before and the column before. Returns what the next column
  /// takes.
  __device__ double advance(Index i, const Arcs& arcs, double handed) {
    const double value = is_beta ? join<Kind>(carried_ + arcs.blank, handed + arcs.label)
                                 : join<Kind>(carried_, handed);
    values_[cell(i)] = value;
    carried_ = is_beta ? value : value + arcs.blank;
    return is_beta ? value : value + arcs.label;
  }

  /// What `advance` returned for frame i of the column before, which an earlier strip finished.
  __device__ double handed_by_last_strip(Index i) const {
    return is_beta ? values_[cell(i) + 1] : values_[cell(i) - 1] + arcs_[cell(i) - 1].label;
  }

  __device__ double carried() const { return carried_; }

 private:
  static constexpr bool is_beta = Kind == Value::beta;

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
static_assert(steps_ahead % 2 == 0);

/// Sweeps the block's columns from `first` on. Each thread lags its neighbour by a frame, so that a
/// step is an anti-diagonal; with one symbol a frame, no lag is needed. Returns what the thread's
/// column carries out of its last frame, or NaN if one of its arcs is NaN or +inf.
template <Value Kind>
__device__ __forceinline__ double sweep_strip(const RnntLattices& lattices,
                                              const Utterance& utterance, Index first,
                                              Handover& handover) {
  const int lane = thread_in_block();
  const Index last_lane =
      utterance.labels - first < blockDim.x ? utterance.labels - first : Index{blockDim.x} - 1;
  const Index lag = 1 - lattices.label_frames;
  Column<Kind> column(lattices, utterance, first + lane);
  bool is_sound = true;
  Index i = -lag * lane;
  Arcs arcs[steps_ahead];
  column.read(i, arcs);
  for (Index step = 0; step < utterance.frames + lag * last_lane; step += steps_ahead) {
    Arcs next_arcs[steps_ahead];
    column.read(i + steps_ahead, next_arcs);
#pragma unroll
    for (int k = 0; k < steps_ahead; ++k, ++i) {
      if (column.has(i)) {
        double handed = impossible;
        if (i >= lattices.label_frames && first + lane > 0) {
          handed = lane > 0 ? handover[(k + 1) % 2][lane - 1]
                            : column.handed_by_last_strip(i - lattices.label_frames);
        }
        handover[k % 2][lane] = column.advance(i, arcs[k], handed);
        is_sound &= arcs[k].blank + arcs[k].label < -impossible;
      }
      __syncthreads();
    }
#pragma unroll
    for (int k = 0; k < steps_ahead; ++k) arcs[k] = next_arcs[k];
  }
  return is_sound ? column.carried() : not_a_number;
}

/// Each kind of value has a block for each utterance. Those of alpha also write the likelihoods.
__global__ void __launch_bounds__(max_sweep_threads, 1)
    sweep_lattices(const __grid_constant__ RnntLattices lattices) {
  __shared__ Handover handover;
  const auto kind = static_cast<Value>(blockIdx.x / lattices.batch.size);
  const Index b = blockIdx.x % lattices.batch.size;
  const Utterance utterance = lattices.batch.utterances[b];
  bool is_sound = is_valid(utterance);
  double carried = 0;
  for (Index first = 0; is_valid(utterance) && first <= utterance.labels; first += blockDim.x) {
    if (kind == Value::alpha) {
      carried = sweep_strip<Value::alpha>(lattices, utterance, first, handover);
    } else if (kind == Value::beta) {
      sweep_strip<Value::beta>(lattices, utterance, first, handover);
    } else {
      sweep_strip<Value::best>(lattices, utterance, first, handover);
    }
    is_sound &= !std::isnan(carried);
  }
  is_sound = __syncthreads_and(is_sound ? 1 : 0) != 0;
  if (kind == Value::alpha && thread_in_block() == utterance.labels % blockDim.x) {
    lattices.log_likelihoods[b] = is_sound ? carried : not_a_number;
  }
}

}  // namespace

void run_sweep(const RnntLattices& lattices, cudaStream_t stream) {
  const Batch& batch = lattices.batch;
  launch(sweep_lattices, {lattices.kinds * batch.size, plan_sweep_threads(batch.max_labels + 1)},
         stream, lattices);
}

}  // namespace wavetile::cuda
