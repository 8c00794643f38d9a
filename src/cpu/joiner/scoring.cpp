#include "cpu/joiner/scoring.h"

#include <algorithm>

#include "cpu/transducer/log_probs.h"

namespace wavetile::cpu {
namespace {

/// At most `block_cells` cells, and where their results go.
struct Block {
  Index count;
  LogProbs log_probs;
  SavedCells saved;
  Cell cells[block_cells];
};

/// Adds the current band to a block's rows. `partials` carries their running softmaxes from band to
/// band, and is null if there is only one.
void add_band(const Joiner& joiner, const Block& block, PartialSoftmax* partials, int worker) {
  const Batch& batch = joiner.batch();
  const TransducerKernels& row_kernels = kernels().transducer;
  joiner.compute({block.cells, block.cells + block.count}, nullptr, worker);

  const auto first_class = static_cast<std::int32_t>(joiner.first_class());
  const Index tokens_left = batch.geometry().classes - first_class;
  LogProbsWriter writer(row_kernels.finish_log_probs, batch, joiner.options(), block.log_probs,
                        block.saved, 0);
  for (Index i = 0; i < block.count; ++i) {
    const std::int32_t label = batch.labels(block.cells[i].b)[block.cells[i].u];
    const RowPart part{joiner.logits(worker) + i * padded_pitch(joiner.max_classes()),
                       std::min(joiner.classes(), tokens_left),
                       static_cast<std::int32_t>(joiner.options().blank) - first_class,
                       label - first_class};
    PartialSoftmax partial = first_class == 0 ? PartialSoftmax() : partials[i];
    row_kernels.add_row_part(part, partial);
    if (part.classes < tokens_left) {
      partials[i] = partial;
    } else {
      writer.add(partial, part, label, i);
    }
  }
  writer.flush();
}

/// `block_at(index)` returns each Block. None has more than `most_cells`.
template <class BlockAt>
void score_blocks(Joiner& joiner, Index blocks, Index most_cells, const BlockAt& block_at) {
  const Index carried = joiner.bands() > 1 ? most_cells : 0;
  const Scratch<PartialSoftmax> partials(blocks * carried, 1, joiner.context());
  for (Index band = 0; band < joiner.bands(); ++band) {
    joiner.select(band);
    parallel_for(blocks, joiner.threads(), Subnormals::flush, [&](Index index, int worker) {
      add_band(joiner, block_at(index), partials.slot() + index * carried, worker);
    });
  }
}

}  // namespace

void score_every_cell(Joiner& joiner, const LogProbs& log_probs, const SavedCells& saved) {
  const Batch& batch = joiner.batch();
  score_blocks(joiner, ceil_div(batch.real_cells(), block_cells), block_cells, [&](Index index) {
    const Index first = index * block_cells;
    Block block{std::min(block_cells, batch.real_cells() - first),
                log_probs.from(first, batch.geometry().durations),
                saved.from(first),
                {batch.cell_at(first)}};
    for (Index i = 1; i < block.count; ++i) block.cells[i] = batch.cell_after(block.cells[i - 1]);
    return block;
  });
}

void score_chosen_cells(Joiner& joiner, std::span<const ChosenCells> chosen) {
  Index total = 0;
  for (const ChosenCells& each : chosen) total += each.cells.count();
  const Index size = joiner.even_block_size(total);
  std::vector<std::pair<const ChosenCells*, Index>> starts;
  for (const ChosenCells& each : chosen) {
    for (Index first = 0; first < each.cells.count(); first += size)
      starts.emplace_back(&each, first);
  }
  score_blocks(joiner, std::ssize(starts), size, [&](Index index) {
    const auto [owner, first] = starts.begin()[index];
    const ListedCells& listed = owner->cells;
    Block block{std::min(size, listed.count() - first),
                listed.log_probs.from(first, listed.saved.duration_count()),
                listed.saved.from(first),
                {}};
    for (Index i = 0; i < block.count; ++i) {
      const auto [t, u] = listed.places.begin()[first + i];
      block.cells[i] = {owner->b, t, u};
    }
    return block;
  });
}

}  // namespace wavetile::cpu
