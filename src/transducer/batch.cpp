#include "transducer/batch.h"

#include <algorithm>

#include "core/host_access.h"

namespace wavetile::transducer {

Batch::Batch(const Problem& problem) : geometry_(problem.geometry) {
  const auto& [targets, logit_lengths, target_lengths] = problem.transcripts;
  entries_.reserve(static_cast<std::size_t>(size()));
  Index stored_cells = 0;
  for (Index b = 0; b < size(); ++b) {
    const Utterance utterance = geometry_.utterance_at(index_at(logit_lengths, b),
                                                       index_at(target_lengths, b), stored_cells);
    entries_.push_back({utterance, real_cells_, std::ssize(labels_)});
    for (Index u = 0; u < utterance.labels; ++u) {
      labels_.push_back(u < targets.size(1) ? static_cast<std::int32_t>(index_at(targets, b, u))
                                            : no_label);
    }
    labels_.push_back(no_label);
    stored_cells += geometry_.stored_cells(utterance);
    real_cells_ += utterance.real_cells();
  }
}

Cell Batch::cell_at(Index number) const {
  const auto owner = std::ranges::upper_bound(entries_, number, {}, &Entry::first_real_cell) - 1;
  const Index within = number - owner->first_real_cell;
  const Index width = owner->utterance.labels + 1;
  return {owner - entries_.begin(), within / width, within % width};
}

}  // namespace wavetile::transducer
