// Forward-backward and Viterbi for RNN-T's two steps. A thread has one column of the lattice, and
// passes its values to the next thread through shared memory.
#pragma once

#include <array>

#include "cuda/transducer/forward_backward.cuh"

namespace wavetile::cuda {

struct RnntLattices : AlphaBeta {
  /// The posteriors of the two arcs that leave a cell, in an utterance that has a path.
  __device__ Arcs posteriors(const Cell& cell) const {
    const Utterance& utterance = cell.utterance;
    const auto posterior = [&](double arc, Index t, Index u, double outside) {
      const bool is_inside = t < utterance.frames && u <= utterance.labels;
      return posterior_of(cell, arc + (is_inside ? beta[utterance.cell(t, u)] : outside));
    };
    const Arcs own = arcs[cell.index];
    return {posterior(own.blank, cell.t + 1, cell.u, cell.u == utterance.labels ? 0 : impossible),
            posterior(own.label, cell.t + label_frames(), cell.u + 1, impossible)};
  }

  /// The log-weight of the arc of a step from a cell. Only a blank may end a path.
  __device__ double arc_weight(const Cell& cell, Index step_index) const {
    if (step_index == Rnnt::blank_arc) return arcs[cell.index].blank;
    if (cell.t + label_frames() == cell.utterance.frames) return impossible;
    return arcs[cell.index].label;
  }

  /// The frames that a label takes up: 1 with one symbol a frame, and otherwise 0.
  __device__ int label_frames() const { return static_cast<int>(steps[Rnnt::label_arc].frames); }

  std::array<Step, 2> steps;
  const Arcs* arcs;
};

void launch_lattice_pass(const RnntLattices& lattices, cudaStream_t stream);

}  // namespace wavetile::cuda
