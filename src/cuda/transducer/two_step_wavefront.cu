#include "cuda/device.h"
#include "cuda/transducer/two_step_wavefront.cuh"

namespace wavetile::cuda {
namespace {

// A thread loads the arcs of this many steps while it computes the ones before. A step's chain of
// float64 instructions is some 200 cycles, and a read from memory 600.
constexpr int steps_ahead = 4;

/// One thread's column of a lattice. Beta's recursion is alpha's, mirrored, so both count frames i
/// and columns j from the corner where they start.
template <Recursion Kind>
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

  /// Loads the arcs of the frames from i on. A frame outside the column gets frame 0's, so that no
  /// load is predicated.
  __device__ void read(Index i, Arcs (&arcs)[steps_ahead]) const {
#pragma unroll
    for (int k = 0; k < steps_ahead; ++k) arcs[k] = arcs_[cell(has(i + k) ? i + k : 0)];
  }

  /// Computes frame i from the one before and the column before. Returns the value to pass to the
  /// next column.
  __device__ double advance(Index i, const Arcs& arcs, double from_left) {
    const double value = is_beta ? combine<Kind>(carried_ + arcs.blank, from_left + arcs.label)
                                 : combine<Kind>(carried_, from_left);
    values_[cell(i)] = value;
    carried_ = is_beta ? value : value + arcs.blank;
    return is_beta ? value : value + arcs.label;
  }

  /// What `advance` returned for frame i of the column before, which an earlier strip finished.
  __device__ double from_previous_strip(Index i) const {
    return is_beta ? values_[cell(i) + 1] : values_[cell(i) - 1] + arcs_[cell(i) - 1].label;
  }

  __device__ double carried() const { return carried_; }

 private:
  static constexpr bool is_beta = runs_backwards(Kind);

  __device__ Index cell(Index i) const { return origin_ + i * frame_step_; }

  const Arcs* arcs_;
  double* values_;
  Index origin_;
  Index frame_step_;
  Index frames_;
  double carried_;
};

/// Two rows, so that one barrier a step is enough.
using Handover = double[2][max_lattice_threads];
static_assert(steps_ahead % 2 == 0);

/// Runs the recursion over the block's columns from `first` on. Each thread lags its neighbour by a
/// frame, so that a step is an anti-diagonal; with one symbol a frame, no lag is needed. Returns
/// what the thread's column carries out of its last frame, or NaN if one of its arcs is NaN or
/// +inf.
template <Recursion Kind>
__device__ __forceinline__ double run_strip(const RnntLattices& lattices,
                                            const Utterance& utterance, Index first,
                                            Handover& handover) {
  const int lane = thread_in_block();
  const Index last_lane =
      utterance.labels - first < blockDim.x ? utterance.labels - first : Index{blockDim.x} - 1;
  const Index lag = 1 - lattices.label_frames();
  Column<Kind> column(lattices, utterance, first + lane);
  bool is_well_defined = true;
  Index i = -lag * lane;
  Arcs arcs[steps_ahead];
  column.read(i, arcs);
  for (Index step = 0; step < utterance.frames + lag * last_lane; step += steps_ahead) {
    Arcs next_arcs[steps_ahead];
    column.read(i + steps_ahead, next_arcs);
#pragma unroll
    for (int k = 0; k < steps_ahead; ++k, ++i) {
      if (column.has(i)) {
        double from_left = impossible;
        if (i >= lattices.label_frames() && first + lane > 0) {
          from_left = lane > 0 ? handover[(k + 1) % 2][lane - 1]
                               : column.from_previous_strip(i - lattices.label_frames());
        }
        handover[k % 2][lane] = column.advance(i, arcs[k], from_left);
        is_well_defined &= arcs[k].blank + arcs[k].label < -impossible;
      }
      __syncthreads();
    }
#pragma unroll
    for (int k = 0; k < steps_ahead; ++k) arcs[k] = next_arcs[k];
  }
  return is_well_defined ? column.carried() : not_a_number;
}

/// Each kind of value has a block for each utterance. Those of alpha also write the likelihoods.
__global__ void __launch_bounds__(max_lattice_threads, 1)
    two_step_lattice_pass(const __grid_constant__ RnntLattices lattices) {
  __shared__ Handover handover;
  const auto kind = static_cast<Recursion>(blockIdx.x / lattices.batch.size);
  const Index b = blockIdx.x % lattices.batch.size;
  const Utterance utterance = lattices.batch.utterances[b];
  bool is_well_defined = is_valid(utterance);
  double carried = 0;
  for (Index first = 0; is_valid(utterance) && first <= utterance.labels; first += blockDim.x) {
    if (kind == Recursion::alpha) {
      carried = run_strip<Recursion::alpha>(lattices, utterance, first, handover);
    } else if (kind == Recursion::beta) {
      run_strip<Recursion::beta>(lattices, utterance, first, handover);
    } else if (kind == Recursion::viterbi) {
      run_strip<Recursion::viterbi>(lattices, utterance, first, handover);
    } else {
      run_strip<Recursion::viterbi_beta>(lattices, utterance, first, handover);
    }
    is_well_defined &= !std::isnan(carried);
  }
  is_well_defined = __syncthreads_and(is_well_defined ? 1 : 0) != 0;
  if (kind == Recursion::alpha && thread_in_block() == utterance.labels % blockDim.x) {
    lattices.log_likelihoods[b] = is_well_defined ? carried : not_a_number;
  }
}

}  // namespace

void launch_lattice_pass(const RnntLattices& lattices, cudaStream_t stream) {
  const Batch& batch = lattices.batch;
  launch(two_step_lattice_pass,
         {lattices.recursions * batch.size, plan_lattice_threads(batch.max_labels + 1)}, stream,
         lattices);
}

}  // namespace wavetile::cuda
