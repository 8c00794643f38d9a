#include "cpu/transducer/bounded_pass.h"

#include <algorithm>

#include "core/parallel.h"
#include "cpu/transducer/rnnt_align.h"
#include "cpu/transducer/skipping.h"

namespace wavetile::cpu {
namespace {

/// Without the doubling that `resize` alone may do.
template <class T>
void grow(std::pmr::vector<T>& values, Index size) {
  values.reserve(static_cast<std::size_t>(size));
  values.resize(static_cast<std::size_t>(size));
}

/// Appends the cells that are not yet among the places.
void add_other_cells(const Utterance& utterance, std::pmr::vector<Place>& places) {
  std::vector<bool> is_listed(static_cast<std::size_t>(utterance.real_cells()));
  for (const auto& [t, u] : places) is_listed.begin()[utterance.real_index(t, u)] = true;
  places.reserve(is_listed.size());
  for_each_cell(utterance, [&](Index t, Index u) {
    if (!is_listed.begin()[utterance.real_index(t, u)]) places.push_back({t, u});
  });
}

/// Finding the gradients overwrites a cell's log-probabilities and softmax, which a later round
/// would need. So they are found in a copy.
struct CopiedCells {
  explicit CopiedCells(const ListedCells& own)
      : tokens(own.log_probs.tokens, own.log_probs.tokens + own.count()),
        durations(own.log_probs.durations,
                  own.log_probs.durations + own.count() * own.saved.duration_count()),
        saved(own.saved.start_of(0), own.saved.start_of(own.count())),
        cells{own.utterance,
              {tokens.data(), durations.data()},
              {saved.data(), own.saved.duration_count()},
              own.places} {}

  std::vector<Arcs> tokens;
  std::vector<double> durations;
  std::vector<float> saved;
  ListedCells cells;
};

}  // namespace

BoundedPass::BoundedPass(const Batch& batch, const RnntOptions& options, Purpose purpose,
                         std::optional<double> skip_below, int threads, const Context& context)
    : batch_(batch),
      options_(options),
      purpose_(purpose),
      skip_below_(skip_below),
      threads_(threads),
      context_(context),
      pass_(batch, arcs_.steps(), threads, context),
      costs_(static_cast<std::size_t>(batch.size())) {
  std::pmr::memory_resource* const allocator = allocator_of(context);
  searches_.reserve(costs_.size());
  for (Index b = 0; b < batch.size(); ++b) {
    searches_.push_back(
        {{batch.utterance(b), options.fastemit_lambda, purpose == Purpose::alignment},
         std::pmr::vector<Place>(allocator),
         std::pmr::vector<Arcs>(allocator),
         std::pmr::vector<double>(allocator),
         std::pmr::vector<float>(allocator)});
  }
}

void BoundedPass::for_each_utterance(FunctionRef<void(Index, int)> visit) const {
  parallel_for(batch_.size(), pass_.workers(), Subnormals::flush, visit);
}

void BoundedPass::run(const CellScorer& scorer) {
  std::optional<UpperBounds> bounds;
  if (batch_.size() > 0 && transducer::uses_bounds(batch_.geometry().classes, skip_below_)) {
    bounds.emplace(batch_, arcs_, options_, purpose_ == Purpose::alignment, threads_,
                   pass_.workers(), context_);
    scorer.bound(*bounds);
  }
  for (bool is_first = true; !std::ranges::all_of(searches_, &Search::is_done); is_first = false) {
    for_each_utterance([&](Index b, int worker) {
      Search& search = searches_.begin()[b];
      if (search.is_done) return;
      check_interrupt(context_, worker);
      search.is_done = !is_first && review(b, worker);
      if (search.is_done) return;
      if (!bounds || !bounds->hold_for(b)) return search.rule.give_up();
      bounds->choose(b, scored(b), search.rule, search.chosen, worker);
    });
    std::vector<ChosenCells> chosen;
    for (Index b = 0; b < batch_.size(); ++b) {
      if (const ChosenCells added = add_chosen(b); added.cells.count() > 0) chosen.push_back(added);
    }
    if (!chosen.empty()) scorer.score(chosen);
  }
}

ListedCells BoundedPass::scored(Index b) {
  Search& search = searches_.begin()[b];
  return {batch_.utterance(b),
          {search.tokens.data(), search.durations.data()},
          {search.saved.data(), arcs_.durations()},
          search.places};
}

ChosenCells BoundedPass::add_chosen(Index b) {
  Search& search = searches_.begin()[b];
  const std::size_t before = search.places.size();
  if (search.rule.has_given_up() && !search.is_done) {
    add_other_cells(batch_.utterance(b), search.places);
  }
  search.places.reserve(search.places.size() + search.chosen.size());
  search.places.insert(search.places.end(), search.chosen.begin(), search.chosen.end());
  search.chosen = std::vector<Place>();
  const Index count = std::ssize(search.places);
  const Index durations = arcs_.durations();
  grow(search.tokens, count);
  grow(search.durations, count * durations);
  grow(search.saved, count * transducer::lattice_width(durations));
  const ListedCells all = scored(b);
  const auto first = static_cast<Index>(before);
  return {b,
          {all.utterance, all.log_probs.from(first, durations), all.saved.from(first),
           all.places.subspan(before)}};
}

Lattice BoundedPass::lattice_of(const ListedCells& cells, Index b, int worker) const {
  Lattice lattice = pass_.around(cells.places, b, worker);
  arcs_.set_weights(cells, lattice);
  return lattice;
}

bool BoundedPass::review(Index b, int worker) {
  Search& search = searches_.begin()[b];
  const ListedCells own = scored(b);
  const Lattice lattice = lattice_of(own, b, worker);
  const bool is_whole = search.rule.has_given_up();
  if (is_whole && purpose_ != Purpose::gradients) {
    costs_.begin()[b] = 0 - lattice.forward();
    return true;
  }
  const double best = purpose_ == Purpose::alignment ? lattice.viterbi() : impossible;
  const double sum = lattice.forward_backward();
  const std::optional<CopiedCells> copy =
      is_whole ? std::nullopt : std::make_optional<CopiedCells>(own);
  const ListedCells& cells = copy ? copy->cells : own;
  arcs_.save_gradients(cells, batch_.labels(b), lattice);
  const CellGradients gradients{cells.count(), cells.log_probs.tokens, cells.saved};
  const double budget = gradients.budget(options_.clamp);
  if (!search.rule.review({sum, best}, budget)) return false;

  costs_.begin()[b] = 0 - sum;
  if (purpose_ == Purpose::gradients) {
    gradients.skip(skip_below_, budget - search.rule.spent_budget());
    if (copy) std::ranges::copy(copy->saved, search.saved.begin());
  }
  return true;
}

void BoundedPass::write_gradients(const SavedCells& cells) {
  for_each_utterance([&](Index b, int /*worker*/) {
    const ListedCells own = scored(b);
    const SavedCells all = cells.from(batch_.first_real_cell(b));
    std::fill(all.start_of(0), all.start_of(own.utterance.real_cells()), 0.0F);
    own.for_each([&](Index t, Index u, Index /*index*/, Index saved) {
      std::copy(own.saved.start_of(saved), own.saved.start_of(saved + 1),
                all.start_of(own.utterance.real_index(t, u)));
    });
  });
}

void BoundedPass::write_alignment(const Alignment& results) {
  for_each_utterance([&](Index b, int worker) {
    const ListedCells own = scored(b);
    const UtteranceAlignment alignment{b, own.utterance.labels, results.starts, results.posteriors,
                                       &results.ends};
    alignment.write(lattice_of(own, b, worker), arcs_);
    alignment.write_log_probs(own, results.log_probs);
  });
}

}  // namespace wavetile::cpu
