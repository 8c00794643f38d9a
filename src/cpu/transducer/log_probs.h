// The log-probability stage: from a row of logits to the log-probabilities of its cell's arcs.
#pragma once

#include "cpu/transducer/rows.h"

namespace wavetile::cpu {

/// Computes the log-probabilities of consecutive cells from their contiguous rows, a block at a
/// time. If the cells are saved, each also gets its row's softmax.
class LogProbsWriter {
 public:
  /// It writes `log_probs` from the index `first` on.
  LogProbsWriter(LogProbsKernel kernel, const Batch& batch, const RnntOptions& options,
                 const LogProbs& log_probs, const SavedCells& cells, Index first)
      : kernel_(kernel), tokens_(log_probs.tokens + first), cells_(cells) {
    block_.classes = batch.geometry().classes;
    block_.durations = batch.geometry().durations;
    block_.blank = static_cast<std::int32_t>(options.blank);
    block_.fused_log_softmax = options.fused_log_softmax;
    block_.duration_log_probs = log_probs.durations + first * block_.durations;
  }

  /// The rows that are waiting for the next flush.
  Index count() const { return block_.count; }

  /// Takes the rows of `count` cells from the batch's stored cell `cell` on. The rows must last
  /// until the next flush.
  void add(const void* rows, Index step_bytes, const std::int32_t* labels, Index cell,
           Index count) {
    for (Index done = 0; done < count;) {
      const Index end = std::min(RowBlock::capacity, block_.count + count - done);
      for (Index i = block_.count; i < end; ++i, ++done) {
        block_.rows[i] = offset_by(rows, done * step_bytes);
        block_.labels[i] = labels[done];
        cell_indices_[i] = cell + done;
      }
      block_.count = end;
      if (end == RowBlock::capacity) flush();
    }
  }

  /// Takes one row for `finish_log_probs`. `last` is the row's last part, which its durations
  /// follow.
  void add(const PartialSoftmax& partial, const RowPart& last, std::int32_t label, Index cell) {
    const Index i = block_.count;
    block_.classes = last.classes;
    block_.shift[i] = partial.shift;
    block_.others[i] = partial.others;
    block_.blank_arc[i] = static_cast<double>(partial.blank_logit) - partial.shift;
    block_.label_arc[i] = static_cast<double>(partial.label_logit) - partial.shift;
    add(last.logits, 0, &label, cell, 1);
  }

  void flush() {
    kernel_(block_);
    const Index count = block_.count;
    const SavedCells cells = cells_;
    for (Index i = 0; i < count; ++i) tokens_[i] = {block_.blank_arc[i], block_.label_arc[i]};
    for (Index i = 0; cells.are_saved() && i < count; ++i) {
      cells[cell_indices_[i]].softmax =
          block_.fused_log_softmax
              ? transducer::Softmax{block_.shift[i], block_.inverse_sum[i], block_.others_share[i]}
              : transducer::no_softmax();
    }
    tokens_ += block_.count;
    block_.duration_log_probs += block_.count * block_.durations;
    block_.count = 0;
  }

 private:
  LogProbsKernel kernel_;
  Arcs* tokens_;
  SavedCells cells_;
  RowBlock block_{};
  Index cell_indices_[RowBlock::capacity] = {};
};

/// Computes the log-probabilities of every real cell. It allocates before it writes.
void compute_log_probs(const StoredRows& rows, const LogProbs& log_probs, const SavedCells& cells);

}  // namespace wavetile::cpu
