// The score stage: from a row of logits to the log-probabilities of its node's arcs.
#pragma once

#include "cpu/transducer/rows.h"

namespace wavetile::cpu {

/// Scores contiguous rows, wherever they come from, a block at a time. Unless the lattice is null,
/// each row's cell gets its softmax.
class RowScorer {
 public:
  RowScorer(ScoreKernel kernel, const Batch& batch, const RnntOptions& options, Arcs* log_probs,
            LatticeCell* lattice)
      : kernel_(kernel), log_probs_(log_probs), lattice_(lattice) {
    block_.classes = batch.geometry().classes;
    block_.blank = static_cast<std::int32_t>(options.blank);
    block_.fused_log_softmax = options.fused_log_softmax;
  }

  /// The rows that are waiting.
  Index count() const { return block_.count; }

  /// `row` must last until the next flush. `node` and `cell` are its places in the batch.
  void add(const void* row, std::int32_t label, Index node, Index cell) {
    const Index i = block_.count++;
    block_.rows[i] = row;
    block_.labels[i] = label;
    nodes_[i] = node;
    cells_[i] = cell;
    if (block_.count == RowBlock::capacity) flush();
  }

  void flush() {
    kernel_(block_);
    for (Index i = 0; i < block_.count; ++i) {
      log_probs_[nodes_[i]] = {block_.blank_arc[i], block_.label_arc[i]};
      if (lattice_ == nullptr) continue;
      const transducer::Softmax softmax{
          static_cast<float>(block_.shift[i]), static_cast<float>(block_.inverse_sum[i]),
          static_cast<float>(block_.others[i] * block_.inverse_sum[i])};
      lattice_[cells_[i]].softmax = block_.fused_log_softmax ? softmax : transducer::no_softmax();
    }
    block_.count = 0;
  }

 private:
  ScoreKernel kernel_;
  Arcs* log_probs_;
  LatticeCell* lattice_;
  RowBlock block_{};
  Index nodes_[RowBlock::capacity] = {};
  Index cells_[RowBlock::capacity] = {};
};

/// Scores every node. It allocates before it writes.
void score(const StoredRows& rows, Arcs* log_probs, LatticeCell* lattice);

}  // namespace wavetile::cpu
