#pragma once

#include <vector>

#include "transducer/problem.h"

namespace wavetile::transducer {

/// A cell of one utterance.
struct Place {
  Index t;
  Index u;
};

struct Cell {
  Index b;
  Index t;
  Index u;
};

/// A batch whose lengths and labels have been read from host memory. Its real cells are numbered
/// utterance by utterance, and within one frame by frame.
class Batch {
 public:
  explicit Batch(const Problem& problem);

  const Geometry& geometry() const { return geometry_; }
  Index size() const { return geometry_.size; }
  Index real_cells() const { return real_cells_; }

  const Utterance& utterance(Index b) const { return entry(b).utterance; }
  Index first_real_cell(Index b) const { return entry(b).first_real_cell; }
  /// The next label at each position. The last is `no_label`.
  const std::int32_t* labels(Index b) const { return labels_.data() + entry(b).first_label; }

  Cell cell_at(Index number) const;
  Cell cell_after(const Cell& cell) const {
    const Utterance& own = utterance(cell.b);
    if (cell.u < own.labels) return {cell.b, cell.t, cell.u + 1};
    return cell.t + 1 < own.frames ? Cell{cell.b, cell.t + 1, 0} : Cell{cell.b + 1, 0, 0};
  }

 private:
  struct Entry {
    Utterance utterance;
    Index first_real_cell;
    Index first_label;
  };

  const Entry& entry(Index b) const { return entries_[static_cast<std::size_t>(b)]; }

  Geometry geometry_;
  std::vector<Entry> entries_;
  std::vector<std::int32_t> labels_;
  Index real_cells_ = 0;
};

}  // namespace wavetile::transducer
