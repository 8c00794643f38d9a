// Forward-backward and Viterbi for any steps. A block goes through an utterance's diagonals, with a
// thread for each position, and reads the values of earlier diagonals back from memory.
#pragma once

#include "cuda/device.h"
#include "cuda/transducer/forward_backward.cuh"
#include "cuda/upload.h"

namespace wavetile::cuda {

/// A list of steps, in GPU memory.
class Steps {
 public:
  Steps(std::span<const Step> steps, Workspace& workspace)
      : count_(std::ssize(steps)), skew_(transducer::skew_of(steps)) {
    std::vector<std::int32_t> words;
    for (const auto& [frames, labels] : steps) {
      words.insert(words.end(),
                   {static_cast<std::int32_t>(frames), static_cast<std::int32_t>(labels)});
    }
    words_ = upload(words, workspace);
  }

  constexpr Index size() const { return count_; }
  constexpr Index skew() const { return skew_; }
  template <class StepIndex>
  constexpr Step operator[](StepIndex step_index) const {
    return {words_[2 * step_index], words_[2 * step_index + 1]};
  }

 private:
  Index count_;
  Index skew_;
  const std::int32_t* words_ = nullptr;
};

/// `weights(cell, step_index, step)` is the log-weight of the arc of a step from a cell.
template <class Weights>
struct GenericLattices : AlphaBeta {
  GenericLattices(const AlphaBeta& alpha_beta, const Steps& all_steps, const Weights& all_weights)
      : AlphaBeta(alpha_beta), steps(all_steps), weights(all_weights) {
    // The costs come from beta, since its recursion reads every arc.
    if (beta == nullptr) beta = alpha;
  }

  /// An arc's log-weight plus the beta of the cell that it leads to. It is NaN if the log-weight is
  /// NaN or +inf.
  template <Recursion Kind = Recursion::beta>
  __device__ double beta_through(const Cell& cell, Index step_index) const {
    const Utterance& utterance = cell.utterance;
    const Step step = steps[step_index];
    const bool is_inside = transducer::stays_inside(step, utterance, cell.t, cell.u);
    const bool goes_on = is_inside && cell.t + step.frames < utterance.frames;
    // If the arc leads to no cell, this loads a value that is then ignored, so that no load is
    // predicated.
    const double rest =
        values<Kind>()[goes_on ? utterance.cell(cell.t + step.frames, cell.u + step.labels)
                               : cell.index];
    const double weight = weights(cell, step_index, step);
    return weight < -impossible ? weight + (goes_on ? rest : (is_inside ? 0 : impossible))
                                : not_a_number;
  }

  /// The log-weight of the arc that reaches a cell by a step, plus the alpha or Viterbi score of
  /// the cell that it leaves.
  template <Recursion Kind>
  __device__ double arriving(const Cell& cell, Index step_index) const {
    const Step step = steps[step_index];
    const bool exists = cell.t >= step.frames && cell.u >= step.labels;
    const Cell from = exists ? cell.moved(-step.frames, -step.labels) : cell;
    const double weight = values<Kind>()[from.index] + weights(from, step_index, step);
    if (!exists) return impossible;
    return weight;
  }

  __device__ double posterior(const Cell& cell, Index step_index) const {
    return posterior_of(cell, beta_through(cell, step_index));
  }

  Steps steps;
  Weights weights;
};

/// A cell's alpha, beta or Viterbi score. Its arcs are read `AtOnce` at a time, since the recursion
/// waits for each such read.
template <Recursion Kind, int AtOnce, class Weights>
__device__ __forceinline__ double combine_arcs(const GenericLattices<Weights>& lattices,
                                               const Cell& cell, bool& is_well_defined) {
  const Index count = lattices.steps.size();
  double total = impossible;
#pragma unroll 1
  for (Index first = 0; first < count; first += AtOnce) {
    double terms[AtOnce];
#pragma unroll
    for (int i = 0; i < AtOnce; ++i) {
      const Index step_index = first + i < count ? first + i : first;
      const double term = runs_backwards(Kind)
                              ? lattices.template beta_through<Kind>(cell, step_index)
                              : lattices.template arriving<Kind>(cell, step_index);
      is_well_defined &= !std::isnan(term);
      terms[i] = first + i < count ? term : impossible;
    }
#pragma unroll
    for (int distance = 1; distance < AtOnce; distance *= 2) {
#pragma unroll
      for (int i = 0; i + distance < AtOnce; i += 2 * distance) {
        terms[i] = combine<Kind>(terms[i], terms[i + distance]);
      }
    }
    total = first == 0 ? terms[0] : combine<Kind>(total, terms[0]);
  }
  return !runs_backwards(Kind) && cell.t + cell.u == 0 ? 0 : total;
}

/// Returns false if an arc of this thread's is NaN or +inf.
template <Recursion Kind, int AtOnce, class Weights>
__device__ __forceinline__ bool run_diagonals(const GenericLattices<Weights>& lattices, Index b) {
  const Utterance utterance = lattices.batch.utterances[b];
  const Index skew = lattices.steps.skew();
  const Index diagonals = utterance.frames + skew * utterance.labels;
  bool is_well_defined = is_valid(utterance);
  for (Index done = 0; done < diagonals; ++done) {
    const Index diagonal = runs_backwards(Kind) ? diagonals - 1 - done : done;
    const Index first = diagonal < utterance.frames ? 0 : diagonal - utterance.frames + 1;
    const Index last = skew > 0 && diagonal < utterance.labels ? diagonal : utterance.labels;
    for (Index u = first + thread_in_block(); u <= last; u += blockDim.x) {
      const Index t = diagonal - skew * u;
      const Cell cell{utterance.cell(t, u), b, t, u, utterance};
      lattices.template values<Kind>()[cell.index] =
          combine_arcs<Kind, AtOnce>(lattices, cell, is_well_defined);
    }
    __syncthreads();
  }
  return is_well_defined;
}

/// Each kind of value has a block for each utterance. Those of beta also write the likelihoods.
template <int AtOnce, class Weights>
__global__ void __launch_bounds__(max_generic_lattice_threads, 1)
    generic_lattice_pass(const __grid_constant__ GenericLattices<Weights> lattices) {
  const Index kind = blockIdx.x / lattices.batch.size;
  const Index b = blockIdx.x % lattices.batch.size;
  if (kind == 1) run_diagonals<Recursion::alpha, AtOnce>(lattices, b);
  if (kind == 2) run_diagonals<Recursion::viterbi, AtOnce>(lattices, b);
  if (kind == 3) run_diagonals<Recursion::viterbi_beta, AtOnce>(lattices, b);
  if (kind > 0) return;
  const bool is_well_defined =
      __syncthreads_and(run_diagonals<Recursion::beta, AtOnce>(lattices, b) ? 1 : 0) != 0;
  if (thread_in_block() > 0) return;
  lattices.log_likelihoods[b] =
      is_well_defined ? lattices.beta[lattices.batch.utterances[b].first_cell] : not_a_number;
}

template <class Weights>
void launch_lattice_pass(const GenericLattices<Weights>& lattices, cudaStream_t stream) {
  // Five arcs fit in a thread's registers, and make two reads of the usual TDT's nine.
  launch(lattices.steps.size() <= 2 ? generic_lattice_pass<2, Weights>
                                    : generic_lattice_pass<5, Weights>,
         {lattices.recursions * lattices.batch.size,
          plan_lattice_threads(lattices.batch.max_labels + 1, max_generic_lattice_threads)},
         stream, lattices);
}

}  // namespace wavetile::cuda
