// The score stage: from a row of logits to the log-probabilities of its node's arcs.
#pragma once

#include "cpu/transducer/rows.h"

namespace wavetile::cpu {

/// Scores the contiguous rows of consecutive nodes, wherever they come from, a block at a time. If
/// the cells are kept, each gets its row's softmax.
class RowScorer {
 public:
  RowScorer(ScoreKernel kernel, const Batch& batch, const RnntOptions& options,
            const Scores& scores, const Cells& cells, Index first_node)
      : kernel_(kernel), tokens_(scores.tokens + first_node), cells_(cells) {
    block_.classes = batch.geometry().classes;
    block_.durations = batch.geometry().durations;
    block_.blank = static_cast<std::int32_t>(options.blank);
    block_.fused_log_softmax = options.fused_log_softmax;
    block_.duration_log_probs = scores.durations + first_node * block_.durations;
  }

  /// The rows that are waiting.
  Index count() const { return block_.count; }

  /// `row` must last until the next flush. `cell` is its place in the batch.
  void add(const void* row, std::int32_t label, Index cell) {
    const Index i = block_.count++;
    block_.rows[i] = row;
    block_.labels[i] = label;
    places_[i] = cell;
    if (block_.count == RowBlock::capacity) flush();
  }

  /// The same for `finish_scores`. `last` is the row's last part, which its durations follow.
  void add(const PartialScore& score, const RowPart& last, std::int32_t label, Index cell) {
    const Index i = block_.count;
    block_.classes = last.classes;
    block_.shift[i] = score.shift;
    block_.others[i] = score.others;
    block_.blank_arc[i] = score.blank_logit - block_.shift[i];
    block_.label_arc[i] = score.label_logit - block_.shift[i];
    add(last.logits, label, cell);
  }

  void flush() {
    kernel_(block_);
    for (Index i = 0; i < block_.count; ++i) {
      tokens_[i] = {block_.blank_arc[i], block_.label_arc[i]};
      if (!cells_.are_kept()) continue;
      const transducer::Softmax softmax{
          static_cast<float>(block_.shift[i]), static_cast<float>(block_.inverse_sum[i]),
          static_cast<float>(block_.others[i] * block_.inverse_sum[i])};
      cells_[places_[i]].softmax = block_.fused_log_softmax ? softmax : transducer::no_softmax();
    }
    tokens_ += block_.count;
    block_.duration_log_probs += block_.count * block_.durations;
    block_.count = 0;
  }

 private:
  ScoreKernel kernel_;
  Arcs* tokens_;
  Cells cells_;
  RowBlock block_{};
  Index places_[RowBlock::capacity] = {};
};

/// Scores every node. It allocates before it writes.
void score(const StoredRows& rows, const Scores& scores, const Cells& cells);

}  // namespace wavetile::cpu
