// Where the lattice passes store an utterance's cells: diagonal by diagonal, and then the end.
#pragma once

#include <span>
#include <vector>

#include "cpu/transducer/jobs.h"

namespace wavetile::cpu {

/// A view of one utterance's diagonals.
struct Diagonals {
  const Diagonal& of(Index t, Index u) const { return first[t + skew * u]; }
  bool have(Index t, Index u) const { return u >= of(t, u).first && u <= of(t, u).last; }
  Index index_of(Index t, Index u) const { return of(t, u).origin + u; }
  /// The index of the end, which is also the number of cells before it.
  Index end() const { return first[last].origin + first[last].last; }

  const Diagonal* first;
  Index last;
  Index skew;
};

/// The layout that a list of steps needs.
class DiagonalLayout {
 public:
  /// `steps` must not be empty.
  explicit DiagonalLayout(std::span<const Step> steps);

  /// The diagonals that `storage` must have room for.
  static Index room_for(const Utterance& utterance) {
    return utterance.frames + utterance.labels + 1;
  }

  Diagonals of_every_cell(const Utterance& utterance, Diagonal* storage) const;
  /// Each diagonal reaches only from its first to its last cell among `places`.
  Diagonals around(std::span<const Place> places, const Utterance& utterance,
                   Diagonal* storage) const;

  template <class Real>
  BasicLatticeJob<Real> job(const Diagonals& diagonals, Real* arcs, Index arc_pitch,
                            Real* values) const {
    return {diagonals.first, diagonals.last, steps_.data(), std::ssize(steps_), arcs,
            arc_pitch,       values};
  }

 private:
  /// Gives each diagonal its origin, once its range is set.
  Diagonals numbered(const Utterance& utterance, Diagonal* storage) const;
  Index last_diagonal(const Utterance& utterance) const {
    return utterance.frames + skew_ * utterance.labels;
  }

  Index skew_;
  std::vector<DiagonalStep> steps_;
};

/// The largest `measure(utterance)` in a batch, or 0 if it is empty.
template <class Measure>
Index largest(const Batch& batch, const Measure& measure) {
  Index result = 0;
  for (Index b = 0; b < batch.size(); ++b) result = std::max(result, measure(batch.utterance(b)));
  return result;
}

}  // namespace wavetile::cpu
