// The joiner's forward pass, which scores only the cells that transducer/bounds.h chooses. The
// logits come from the caller: the cpu back end's joiner, or Python's torch back end.
#pragma once

#include <memory_resource>

#include "cpu/transducer/upper_bounds.h"
#include "wavetile/joint_rnnt_align.h"

namespace wavetile::cpu {

/// Cells of one utterance that are to be scored, and the room for their results.
struct ChosenCells {
  Index b;
  ListedCells cells;
};

/// The calling thread calls these.
struct CellScorer {
  /// Sets the bounds of every cell.
  FunctionRef<void(UpperBounds& bounds)> bound;
  /// Writes the log-probabilities and the softmax of each of one round's cells.
  FunctionRef<void(std::span<const ChosenCells> chosen)> score;
};

class BoundedPass {
 public:
  /// What the cells are scored for.
  enum class Purpose : std::uint8_t { costs, gradients, alignment };

  /// `skip_below` is as in Passes.
  BoundedPass(const Batch& batch, const RnntOptions& options, Purpose purpose,
              std::optional<double> skip_below, int threads, const Context& context);

  /// Runs the rounds. All the allocating is done when it returns.
  void run(const CellScorer& scorer);

  std::span<const double> costs() const { return costs_; }
  /// An utterance's scored cells. For gradients, their saved cells hold those.
  ListedCells scored(Index b);
  /// Writes every real cell's gradient, which is zero if the cell was not scored.
  void write_gradients(const SavedCells& cells);
  /// Writes all the results but the costs.
  void write_alignment(const Alignment& results);

 private:
  /// One utterance's search, and its scored cells in the order that they were chosen.
  struct Search {
    transducer::CellSearch rule;
    std::pmr::vector<Place> places;
    std::pmr::vector<Arcs> tokens;
    std::pmr::vector<double> durations;
    std::pmr::vector<float> saved;
    std::vector<Place> chosen{};  ///< By a worker, which may not use the context's allocator.
    bool is_done = false;
  };

  void for_each_utterance(FunctionRef<void(Index b, int worker)> visit) const;
  /// Makes room for the cells that the last round chose. It gives none if the utterance is done.
  ChosenCells add_chosen(Index b);
  /// Runs the lattice pass on the scored cells, and returns whether they are enough.
  bool review(Index b, int worker);
  Lattice lattice_of(const ListedCells& cells, Index b, int worker) const;

  const Batch& batch_;
  const RnntOptions& options_;
  Purpose purpose_;
  std::optional<double> skip_below_;
  int threads_;
  const Context& context_;
  RnntArcs arcs_{options_};
  LatticePass pass_;
  std::vector<double> costs_;
  std::vector<Search> searches_;
};

}  // namespace wavetile::cpu
