// The lattice pass. Forward-backward turns the weights of a lattice's arcs into the sum over its
// paths and each arc's posterior, and Viterbi finds its best path. It takes any steps, and knows
// nothing of logits.
#pragma once

#include <limits>
#include <span>

#include "core/function_ref.h"
#include "core/scratch.h"
#include "cpu/transducer/jobs.h"

namespace wavetile::cpu {

/// One utterance's lattice, stored by diagonals in a worker's scratch.
class Lattice {
 public:
  /// Call this first. `weights_of(t, u, put)` calls `put` with the log-weight of each arc that
  /// leaves a cell, in the order of the steps. -inf removes an arc.
  template <class WeightsOf>
  void set_weights(const WeightsOf& weights_of) {
    const LatticeJob job = job_;
    bool is_well_defined = true;
    for (Index t = 0; t < utterance_.frames; ++t) {
      for (Index u = 0; u <= utterance_.labels; ++u) {
        double* arc = job.arcs + index_of(t, u) - job.arc_pitch;
        weights_of(t, u, [&](double weight) {
          is_well_defined &= weight < std::numeric_limits<double>::infinity();
          *(arc += job.arc_pitch) = weight;
        });
      }
    }
    is_well_defined_ = is_well_defined;
  }

  /// Visits the best path's arcs, as `transducer::viterbi_backtrace` does. It visits none if
  /// `forward` would not be finite.
  void viterbi(FunctionRef<void(Index t, Index u, Index step)> visit) const;

  /// Computes alpha, and returns the log of the summed weight of all paths. That is NaN if a weight
  /// is NaN or +inf.
  double forward() const;
  /// The same, and then computes beta. It replaces the weights with the posteriors, so call it
  /// last.
  double forward_backward() const;

  /// Returns a function from a step to the posterior of that arc of a cell. The posteriors are zero
  /// if there is no path, and NaN if the sum is.
  auto posteriors(Index t, Index u) const {
    return [first = job_.arcs + index_of(t, u), pitch = job_.arc_pitch](Index step) {
      return first[step * pitch];
    };
  }

 private:
  friend class LatticePass;
  Lattice(const Utterance& utterance, std::span<const Step> steps, Index skew,
          const LatticeJob& job)
      : utterance_(utterance), steps_(steps), skew_(skew), job_(job) {}

  Index index_of(Index t, Index u) const { return job_.diagonals[t + skew_ * u].origin + u; }
  double arc(Index t, Index u, Index step) const {
    return job_.arcs[step * job_.arc_pitch + index_of(t, u)];
  }
  double value_at_end() const { return job_.values[utterance_.real_cells()]; }

  Utterance utterance_;
  std::span<const Step> steps_;
  Index skew_;
  LatticeJob job_;
  bool is_well_defined_ = false;
};

/// Lays out a batch's lattices, and gives each utterance to a thread. Construction does the
/// allocating, so that it can come before anything is written.
class LatticePass {
 public:
  /// `steps` must not be empty.
  LatticePass(const Batch& batch, std::span<const Step> steps, int threads, const Context& context);

  std::span<const Step> steps() const { return steps_; }
  void for_each(FunctionRef<void(Index b, Lattice& lattice)> visit) const;

 private:
  Lattice lay_out(const Utterance& utterance, int worker) const;

  const Batch& batch_;
  std::vector<Step> steps_;
  Index skew_;
  std::vector<DiagonalStep> diagonal_steps_;
  int workers_;
  Index pitch_;
  Scratch<double> values_;
  Scratch<Diagonal> diagonals_;
};

}  // namespace wavetile::cpu
