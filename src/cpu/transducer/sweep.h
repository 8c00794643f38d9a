// The sweep stage: from the weights of a lattice's arcs to the sum of its paths and each arc's
// posterior, or to its best path. It takes any steps, and knows nothing of logits.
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
  /// Comes first. `weigh_node(t, u, put)` calls `put` with the log-weight of each arc that leaves a
  /// node, in the order of the steps. -inf removes an arc.
  template <class WeighNode>
  void weigh(const WeighNode& weigh_node) {
    const SweepJob job = job_;
    bool is_sound = true;
    for (Index t = 0; t < utterance_.frames; ++t) {
      for (Index u = 0; u <= utterance_.labels; ++u) {
        double* arc = job.arcs + place(t, u) - job.arc_pitch;
        weigh_node(t, u, [&](double weight) {
          is_sound &= weight < std::numeric_limits<double>::infinity();
          *(arc += job.arc_pitch) = weight;
        });
      }
    }
    is_sound_ = is_sound;
  }

  /// As its namesake in transducer/step.h. There are no calls if `sum` would not be finite.
  void trace_best_path(FunctionRef<void(Index t, Index u, Index step)> visit) const;

  /// The log of the summed weight of all paths: NaN if a weight is NaN or +inf.
  double sum() const;
  /// The same. It also replaces the weights with the posteriors, so it comes last.
  double sum_with_posteriors() const;

  /// Of a node's arcs, as a function of the step. Zero if there is no path, and NaN if the sum is.
  auto posteriors(Index t, Index u) const {
    return [first = job_.arcs + place(t, u), pitch = job_.arc_pitch](Index step) {
      return first[step * pitch];
    };
  }

 private:
  friend class Sweeper;
  Lattice(const Utterance& utterance, std::span<const Step> steps, Index skew, const SweepJob& job)
      : utterance_(utterance), steps_(steps), skew_(skew), job_(job) {}

  Index place(Index t, Index u) const { return job_.diagonals[t + skew_ * u].origin + u; }
  double arc(Index t, Index u, Index step) const {
    return job_.arcs[step * job_.arc_pitch + place(t, u)];
  }
  double at_end() const { return job_.nodes[utterance_.nodes()]; }

  Utterance utterance_;
  std::span<const Step> steps_;
  Index skew_;
  SweepJob job_;
  bool is_sound_ = false;
};

/// Gives each utterance to a thread. Construction does the allocating, so that it can come before
/// anything is written.
class Sweeper {
 public:
  /// There is at least one step.
  Sweeper(const Batch& batch, std::span<const Step> steps, int threads, const Context& context);

  std::span<const Step> steps() const { return steps_; }
  void for_each(FunctionRef<void(Index b, Lattice& lattice)> visit) const;

 private:
  Lattice lay_out(const Utterance& utterance, int worker) const;

  const Batch& batch_;
  std::vector<Step> steps_;
  Index skew_;
  std::vector<Hop> hops_;
  int workers_;
  Index pitch_;
  Scratch<double> values_;
  Scratch<Diagonal> diagonals_;
};

}  // namespace wavetile::cpu
