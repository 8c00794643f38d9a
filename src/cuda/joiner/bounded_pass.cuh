// The joiner's forward pass, which scores only the cells that transducer/bounds.h chooses. It keeps
// two lattices: in one only the scored cells have arcs, and in the other the rest have bounds.
#pragma once

#include "cuda/joiner/joiner.cuh"
#include "cuda/transducer/rnnt_lattice_pass.cuh"

namespace wavetile::cuda {

/// What the rounds keep on the GPU.
struct Searches {
  transducer::CellSearch* rules;  ///< These three are for each utterance.
  bool* have_failed;              ///< Its bounds do not hold.
  bool* are_done;
  bool* are_scored;  ///< These two are for each cell.
  float* budgets;
};

class BoundedPass {
 public:
  /// `skip_below` is as in Passes. The saved cells go to `lattice`, or to scratch if it is null.
  BoundedPass(const Joiner& joiner, const Batch& batch, const transducer::Problem& problem,
              Needs needs, std::optional<double> skip_below, void* lattice, Workspace& workspace);

  /// Runs the rounds, and waits for the GPU once in each. Afterwards `scored()` has run.
  void run() const;

  const RnntLatticePass& scored() const { return scored_; }
  const SavedCells& cells() const { return cells_; }
  const transducer::CellSearch* searches() const { return searches_.rules; }

 private:
  /// Scores the next round's cells, and returns whether there were any.
  bool run_round(bool is_first) const;

  const Joiner& joiner_;
  const Batch& batch_;
  const RnntOptions& options_;
  Workspace& workspace_;
  bool for_alignment_;
  std::optional<RnntLatticePass> bounded_;
  RnntLatticePass scored_;
  SavedCells cells_;
  CellList chosen_;
  Searches searches_;
};

}  // namespace wavetile::cuda
