// A batch's lattices with an upper bound on each arc, from which the joiner's cells are chosen.
#pragma once

#include <atomic>

#include "cpu/transducer/rnnt_arcs.h"

namespace wavetile::cpu {

/// What bounds the cells of position u, from frame t on.
struct BoundingLogits {
  Cell first;
  Index frames;
  const float* hidden_norms;  ///< The 2-norm of each cell's hidden values.
  /// A row of `frames` logits for the label, the blank and each duration, `pitch` apart.
  const float* logits;
  Index pitch;
};

class UpperBounds {
 public:
  /// `threads` may call `set` at once, and `workers` may call `choose`.
  UpperBounds(const Batch& batch, const RnntArcs& arcs, const RnntOptions& options,
              bool for_alignment, int threads, int workers, const Context& context);

  /// Call this once for every cell, before the first round.
  void set(const BoundingLogits& given, const transducer::LogitError& error, int thread);
  /// False if the utterance's cells must all be scored.
  bool hold_for(Index b) const { return lattices_.begin()[b].holds; }

  /// Runs a round of the search, and appends the cells that it chooses. `scored` has
  /// those of the earlier rounds. If the search gives up, it chooses none.
  void choose(Index b, const ListedCells& scored, transducer::CellSearch& search,
              std::vector<Place>& chosen, int worker) const;

 private:
  struct Bounded {
    Diagonals diagonals;
    float* arcs;
    Index arc_pitch;
    std::atomic<bool> holds;
  };

  /// Returns the log-weight of the paths through each cell, and then of all of them. That of a
  /// scored cell is -inf.
  float* paths_through(const Bounded& lattice, const ListedCells& scored, bool best_only,
                       int worker) const;

  const Batch& batch_;
  const RnntArcs& arcs_;
  const RnntOptions& options_;
  bool for_alignment_;
  DiagonalLayout layout_;
  std::vector<Bounded> lattices_;
  Scratch<Diagonal> diagonals_;
  Scratch<float> arc_bounds_;
  Index value_pitch_;
  Scratch<float> values_;  ///< Each worker's beta, sums, and for an alignment best paths.
  Scratch<float> log_probs_;
  Scratch<double> durations_;
};

}  // namespace wavetile::cpu
