#pragma once

#include <vector>

#include "core/arithmetic.h"
#include "cpu/kernel_table.h"
#include "wavetile/rnnt_loss.h"

namespace wavetile::cpu {

/// A cell is a row of logits, at a frame t and a position u. A node is a cell that is not padding.
struct Utterance {
  Index frames;
  Index labels;
  Index stored_width;  ///< The cells stored for each frame.
  Index stored_cells;
  Index first_cell;   ///< Among the cells of the batch.
  Index first_node;   ///< Among the nodes of the batch.
  Index first_label;  ///< In `RnntPlan::labels`.

  Index nodes() const { return frames * (labels + 1); }
};

/// Consecutive cells of one utterance: a task of the two row stages.
struct RowTask {
  Index utterance;
  Index begin;
  Index end;
};

struct RnntPlan {
  std::vector<Utterance> utterances;
  /// Each transcript, followed by `no_label` for its last position.
  std::vector<std::int32_t> labels;
  std::vector<RowTask> row_tasks;
  Index cells = 0;
  Index nodes = 0;
  int threads = 1;

  const Utterance& utterance(Index b) const { return utterances[static_cast<std::size_t>(b)]; }
};

RnntPlan plan_rnnt(const RnntInputs& inputs, const Context& context);

}  // namespace wavetile::cpu
