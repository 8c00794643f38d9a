// The lattice pass. Forward-backward turns the weights of a lattice's arcs into the sum over its
// paths and each arc's posterior, and Viterbi finds its best path. It takes any steps, and knows
// nothing of logits.
#pragma once

#include <limits>
#include <span>

#include "core/function_ref.h"
#include "core/scratch.h"
#include "cpu/transducer/diagonals.h"

namespace wavetile::cpu {

/// Calls `visit(t, u)` for each real cell.
template <class Visit>
void for_each_cell(const Utterance utterance, const Visit& visit) {
  for (Index t = 0; t < utterance.frames; ++t) {
    for (Index u = 0; u <= utterance.labels; ++u) visit(t, u);
  }
}

/// One utterance's lattice, stored by diagonals in a worker's scratch.
class Lattice {
 public:
  /// Call this first. `visit_cells(put_for)` gets a `put` from `put_for(t, u)` for each cell that
  /// the lattice was laid out for. It calls that with the log-weight of each arc that leaves the
  /// cell, in the order of the steps. -inf removes an arc.
  template <class VisitCells>
  void set_weights(const VisitCells& visit_cells) {
    const LatticeJob job = job_;
    bool is_well_defined = true;
    visit_cells([&](Index t, Index u) {
      return [&, arc = job.arcs + diagonals_.index_of(t, u)](double weight) mutable {
        is_well_defined &= weight < std::numeric_limits<double>::infinity();
        *arc = weight;
        arc += job.arc_pitch;
      };
    });
    is_well_defined_ = is_well_defined;
  }

  /// Returns the log-weight of the best path, which is NaN where `forward`'s sum would be.
  double viterbi() const;
  /// After `viterbi` has found a finite weight, visits that path's arcs, as
  /// `transducer::viterbi_backtrace` does.
  void follow_best_path(FunctionRef<void(Index t, Index u, Index step)> visit) const;

  /// Computes alpha, and returns the log of the summed weight of all paths. That is NaN if a weight
  /// is NaN or +inf.
  double forward() const;
  /// The same, and then computes beta. It replaces the weights with the posteriors, so call it
  /// last.
  double forward_backward() const;

  /// Returns a function from a step to the posterior of that arc of a cell. The posteriors are zero
  /// if there is no path, and NaN if the sum is.
  auto posteriors(Index t, Index u) const {
    return [first = job_.arcs + diagonals_.index_of(t, u), pitch = job_.arc_pitch](Index step) {
      return first[step * pitch];
    };
  }

 private:
  friend class LatticePass;
  Lattice(const Utterance& utterance, std::span<const Step> steps, const Diagonals& diagonals,
          const LatticeJob& job)
      : utterance_(utterance), steps_(steps), diagonals_(diagonals), job_(job) {}

  void fill_arcs(double value) const;

  Utterance utterance_;
  std::span<const Step> steps_;
  Diagonals diagonals_;
  LatticeJob job_;
  bool is_well_defined_ = false;
};

/// Lays out a batch's lattices, and gives each utterance to a thread. Construction does the
/// allocating, so that it can come before anything is written.
class LatticePass {
 public:
  /// `steps` must not be empty.
  LatticePass(const Batch& batch, std::span<const Step> steps, int threads, const Context& context);

  int workers() const { return workers_; }
  void for_each(FunctionRef<void(Index b, Lattice& lattice)> visit) const;

  /// A lattice in which only these cells have arcs. Time and resident memory follow them, and not
  /// the whole lattice.
  Lattice around(std::span<const Place> places, Index b, int worker) const;

 private:
  Lattice in_scratch(Index b, const Diagonals& diagonals, int worker) const;

  const Batch& batch_;
  std::vector<Step> steps_;
  DiagonalLayout layout_;
  int workers_;
  /// A vector is loaded from a diagonal at another's positions, and then masked. Where diagonals
  /// are cut short, that may be as far from the diagonal as there are labels.
  Index margin_;
  Index pitch_;
  Scratch<double> values_;
  Scratch<Diagonal> diagonals_;
};

}  // namespace wavetile::cpu
