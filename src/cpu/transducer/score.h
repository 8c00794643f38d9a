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

  /// Takes the rows of `count` cells from `cell`, their place in the batch. They must last until
  /// the next flush.
  void add(const void* rows, Index step_bytes, const std::int32_t* labels, Index cell,
           Index count) {
    for (Index done = 0; done < count;) {
      const Index end = std::min(RowBlock::capacity, block_.count + count - done);
      for (Index i = block_.count; i < end; ++i, ++done) {
        block_.rows[i] = offset_by(rows, done * step_bytes);
        block_.labels[i] = labels[done];
        places_[i] = cell + done;
      }
      block_.count = end;
      if (end == RowBlock::capacity) flush();
    }
  }

  /// Takes one row for `finish_scores`. `last` is the row's last part, which its durations follow.
  void add(const PartialScore& score, const RowPart& last, std::int32_t label, Index cell) {
    const Index i = block_.count;
    block_.classes = last.classes;
    block_.shift[i] = score.shift;
    block_.others[i] = score.others;
    block_.blank_arc[i] = static_cast<double>(score.blank_logit) - score.shift;
    block_.label_arc[i] = static_cast<double>(score.label_logit) - score.shift;
    add(last.logits, 0, &label, cell, 1);
  }

  void flush() {
    kernel_(block_);
    const Index count = block_.count;
    const Cells cells = cells_;
    for (Index i = 0; i < count; ++i) tokens_[i] = {block_.blank_arc[i], block_.label_arc[i]};
    for (Index i = 0; cells.are_kept() && i < count; ++i) {
      cells[places_[i]].softmax =
          block_.fused_log_softmax
              ? transducer::Softmax{block_.shift[i], block_.inverse_sum[i], block_.others_share[i]}
              : transducer::no_softmax();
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
