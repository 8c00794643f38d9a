#include "cpu/transducer/remote_joiner.h"

#include "cpu/transducer/bounded_pass.h"
#include "cpu/transducer/given_arcs.h"
#include "transducer/reduction.h"

namespace wavetile::cpu {
namespace {

/// The rounds of a BoundedPass, on a RemoteJoiner.
struct RemoteRounds {
  void set_bounds(UpperBounds& bounds) const {
    const transducer::LogitError error = joiner.bound();
    const auto* const norms = static_cast<const float*>(joiner.hidden_norms.data());
    parallel_for(batch.size(), threads, Subnormals::flush, [&](Index b, int worker) {
      const Index frames = batch.utterance(b).frames;
      for (Index u = 0; u <= batch.utterance(b).labels; ++u) {
        const Index first = batch.first_real_cell(b) + u * frames;
        bounds.set({{b, 0, u}, frames, norms + first, row(first), frames}, error, worker);
      }
    });
  }

  /// Writes the numbers of an utterance's cells from index `first` on, and returns the next index.
  Index list(Index b, const ListedCells& cells, Index first) const {
    auto* const numbers = static_cast<std::int64_t*>(joiner.cells.data());
    for (const auto& [t, u] : cells.places) {
      numbers[first++] = batch.first_real_cell(b) + cells.utterance.real_index(t, u);
    }
    return first;
  }

  void score(std::span<const ChosenCells> chosen) const {
    std::vector<Index> starts{0};
    for (const auto& [b, cells] : chosen) starts.push_back(list(b, cells, starts.back()));
    joiner.score(starts.back());
    parallel_for(std::ssize(chosen), threads, Subnormals::flush, [&](Index task, int /*worker*/) {
      const ChosenCells& own = chosen.begin()[task];
      LogProbsWriter writer(kernels().transducer.finish_log_probs, batch, options,
                            own.cells.log_probs, own.cells.saved, 0);
      own.cells.for_each([&](Index /*t*/, Index u, Index index, Index saved) {
        add_given_arcs(writer, row(starts.begin()[task] + index), batch.labels(own.b)[u],
                       options.blank, saved);
      });
      writer.flush();
    });
  }

  void run(BoundedPass& pass) const {
    pass.run({[&](UpperBounds& bounds) { set_bounds(bounds); },
              [&](std::span<const ChosenCells> chosen) { score(chosen); }});
  }

  const float* row(Index index) const {
    return static_cast<const float*>(joiner.arcs.data()) + index * joiner.arcs.size(1);
  }

  const RemoteJoiner& joiner;
  const Batch& batch;
  const RnntOptions& options;
  int threads;
};

}  // namespace

Index bounded_forward_backward(const RemoteJoiner& joiner, const transducer::Problem& problem,
                               const transducer::Passes& passes, const Context& context) {
  using Purpose = BoundedPass::Purpose;
  const Batch batch(problem);
  const RemoteRounds rounds{joiner, batch, problem.options, threads_for_arcs(batch, context)};
  BoundedPass pass(batch, problem.options,
                   passes.lattice_to_save ? Purpose::gradients : Purpose::costs, passes.skip_below,
                   rounds.threads, context);
  rounds.run(pass);
  transducer::write_costs(problem, pass.costs(), *passes.costs);
  if (!passes.lattice_to_save) return 0;
  const SavedCells saved(passes.lattice_to_save->data(), batch.geometry().durations);
  Index count = 0;
  for (Index b = 0; b < batch.size(); ++b) {
    const ListedCells own = pass.scored(b);
    std::copy(own.saved.start_of(0), own.saved.start_of(own.count()), saved.start_of(count));
    count = rounds.list(b, own, count);
  }
  return count;
}

void bounded_viterbi(const RemoteJoiner& joiner, const transducer::Problem& problem,
                     const Alignment& results, const Context& context) {
  const Batch batch(problem);
  const RemoteRounds rounds{joiner, batch, problem.options, threads_for_arcs(batch, context)};
  BoundedPass pass(batch, problem.options, BoundedPass::Purpose::alignment, std::nullopt,
                   rounds.threads, context);
  rounds.run(pass);
  pass.write_alignment(results);
  transducer::write_costs(problem, pass.costs(), results.costs);
}

}  // namespace wavetile::cpu
