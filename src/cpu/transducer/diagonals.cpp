#include "cpu/transducer/diagonals.h"

#include <algorithm>

namespace wavetile::cpu {

DiagonalLayout::DiagonalLayout(std::span<const Step> steps) : skew_(transducer::skew_of(steps)) {
  for (const Step& step : steps) steps_.push_back({step.frames + skew_ * step.labels, step.labels});
}

Diagonals DiagonalLayout::of_every_cell(const Utterance& utterance, Diagonal* storage) const {
  for (Index index = 0; index < last_diagonal(utterance); ++index) {
    storage[index].first = std::max<Index>(0, index - (utterance.frames - 1));
    storage[index].last = skew_ == 0 ? utterance.labels : std::min(index, utterance.labels);
  }
  return numbered(utterance, storage);
}

Diagonals DiagonalLayout::around(std::span<const Place> places, const Utterance& utterance,
                                 Diagonal* storage) const {
  std::fill_n(storage, last_diagonal(utterance), Diagonal{0, 1, 0});
  storage[0] = {0, 0, 0};  // Every path starts there.
  for (const auto& [t, u] : places) {
    Diagonal& own = storage[t + skew_ * u];
    const bool is_empty = own.first > own.last;
    own.first = is_empty ? u : std::min(own.first, u);
    own.last = is_empty ? u : std::max(own.last, u);
  }
  return numbered(utterance, storage);
}

Diagonals DiagonalLayout::numbered(const Utterance& utterance, Diagonal* storage) const {
  const Index last = last_diagonal(utterance);
  storage[last] = {0, utterance.labels, utterance.labels};
  for (Index index = 0, stored = 0; index <= last; ++index) {
    storage[index].origin = stored - storage[index].first;
    stored += storage[index].last - storage[index].first + 1;
  }
  return {storage, last, skew_};
}

}  // namespace wavetile::cpu
