// The sweep stage, for any steps. A block goes through an utterance's diagonals, with a thread for
// each position, and reads the values of earlier diagonals back from memory.
#pragma once

#include "cuda/device.h"
#include "cuda/transducer/sums.cuh"
#include "cuda/upload.h"

namespace wavetile::cuda {

/// In GPU memory.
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
  template <class Place>
  constexpr Step operator[](Place place) const {
    return {words_[2 * place], words_[2 * place + 1]};
  }

 private:
  Index count_;
  Index skew_;
  const std::int32_t* words_ = nullptr;
};

/// `weights(cell, place, step)` is the log-weight of the arc of a step from a node.
template <class Weights>
struct StepLattices : Sums {
  StepLattices(const Sums& sums, const Steps& all_steps, const Weights& all_weights)
      : Sums(sums), steps(all_steps), weights(all_weights) {
    if (beta == nullptr) beta = alpha;  // The costs come from beta, whose sweep reads every arc.
  }

  /// The weight of the paths that finish through an arc: NaN if the arc's is NaN or +inf.
  __device__ double finishing(const Cell& cell, Index place) const {
    const Utterance& utterance = cell.utterance;
    const Step step = steps[place];
    const bool is_inside = transducer::stays_inside(step, utterance, cell.t, cell.u);
    const bool goes_on = is_inside && cell.t + step.frames < utterance.frames;
    // Where it does not, any value will do, so that no load is predicated.
    const double rest =
        beta[goes_on ? utterance.cell(cell.t + step.frames, cell.u + step.labels) : cell.index];
    const double weight = weights(cell, place, step);
    return weight < -impossible ? weight + (goes_on ? rest : (is_inside ? 0 : impossible))
                                : not_a_number;
  }

  /// The weight of the paths, or of the best one, that reach a node by a step.
  template <Value Kind>
  __device__ double arriving(const Cell& cell, Index place) const {
    const Step step = steps[place];
    const bool exists = cell.t >= step.frames && cell.u >= step.labels;
    const Cell from = exists ? cell.moved(-step.frames, -step.labels) : cell;
    const double weight = values<Kind>()[from.index] + weights(from, place, step);
    if (!exists) return impossible;
    return weight;
  }

  __device__ double posterior(const Cell& cell, Index place) const {
    return share_of(cell, finishing(cell, place));
  }

  Steps steps;
  Weights weights;
};

/// A node's value. Its arcs are read `AtOnce` at a time, since the sweep waits for each such read.
template <Value Kind, int AtOnce, class Weights>
__device__ __forceinline__ double join_arcs(const StepLattices<Weights>& lattices, const Cell& cell,
                                            bool& is_sound) {
  const Index count = lattices.steps.size();
  double total = impossible;
#pragma unroll 1
  for (Index first = 0; first < count; first += AtOnce) {
    double terms[AtOnce];
#pragma unroll
    for (int i = 0; i < AtOnce; ++i) {
      const Index place = first + i < count ? first + i : first;
      const double term = Kind == Value::beta ? lattices.finishing(cell, place)
                                              : lattices.template arriving<Kind>(cell, place);
      is_sound &= !std::isnan(term);
      terms[i] = first + i < count ? term : impossible;
    }
#pragma unroll
    for (int distance = 1; distance < AtOnce; distance *= 2) {
#pragma unroll
      for (int i = 0; i + distance < AtOnce; i += 2 * distance) {
        terms[i] = join<Kind>(terms[i], terms[i + distance]);
      }
    }
    total = first == 0 ? terms[0] : join<Kind>(total, terms[0]);
  }
  return Kind != Value::beta && cell.t + cell.u == 0 ? 0 : total;
}

/// Returns false if an arc of this thread's is NaN or +inf.
template <Value Kind, int AtOnce, class Weights>
__device__ __forceinline__ bool sweep_diagonals(const StepLattices<Weights>& lattices, Index b) {
  const Utterance utterance = lattices.batch.utterances[b];
  const Index skew = lattices.steps.skew();
  const Index diagonals = utterance.frames + skew * utterance.labels;
  bool is_sound = is_valid(utterance);
  for (Index done = 0; done < diagonals; ++done) {
    const Index diagonal = Kind == Value::beta ? diagonals - 1 - done : done;
    const Index first = diagonal < utterance.frames ? 0 : diagonal - utterance.frames + 1;
    const Index last = skew > 0 && diagonal < utterance.labels ? diagonal : utterance.labels;
    for (Index u = first + thread_in_block(); u <= last; u += blockDim.x) {
      const Index t = diagonal - skew * u;
      const Cell cell{utterance.cell(t, u), b, t, u, utterance};
      lattices.template values<Kind>()[cell.index] =
          join_arcs<Kind, AtOnce>(lattices, cell, is_sound);
    }
    __syncthreads();
  }
  return is_sound;
}

/// Each kind of value has a block for each utterance. Those of beta also write the likelihoods.
template <int AtOnce, class Weights>
__global__ void __launch_bounds__(max_step_sweep_threads, 1)
    sweep_steps(const __grid_constant__ StepLattices<Weights> lattices) {
  const Index kind = blockIdx.x / lattices.batch.size;
  const Index b = blockIdx.x % lattices.batch.size;
  if (kind == 1) sweep_diagonals<Value::alpha, AtOnce>(lattices, b);
  if (kind == 2) sweep_diagonals<Value::best, AtOnce>(lattices, b);
  if (kind > 0) return;
  const bool is_sound =
      __syncthreads_and(sweep_diagonals<Value::beta, AtOnce>(lattices, b) ? 1 : 0) != 0;
  if (thread_in_block() > 0) return;
  lattices.log_likelihoods[b] =
      is_sound ? lattices.beta[lattices.batch.utterances[b].first_cell] : not_a_number;
}

template <class Weights>
void run_sweep(const StepLattices<Weights>& lattices, cudaStream_t stream) {
  // Five arcs fit in a thread's registers, and make two reads of the usual TDT's nine.
  launch(lattices.steps.size() <= 2 ? sweep_steps<2, Weights> : sweep_steps<5, Weights>,
         {lattices.kinds * lattices.batch.size,
          plan_sweep_threads(lattices.batch.max_labels + 1, max_step_sweep_threads)},
         stream, lattices);
}

}  // namespace wavetile::cuda
