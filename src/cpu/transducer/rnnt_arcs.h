// What goes into a lattice with RNN-T's steps or TDT's, and what comes out of it: the arcs' weights
// from a cell's log-probabilities, and its gradient from their posteriors.
#pragma once

#include "cpu/transducer/forward_backward.h"
#include "transducer/tdt.h"

namespace wavetile::cpu {

/// Every real cell of one utterance. `for_each` gives a cell's frame and position, and its indices
/// in `log_probs` and in `saved`.
struct AllCells {
  Index count() const { return utterance.real_cells(); }

  template <class Visit>
  void for_each(const Visit& visit) const {
    const Utterance own = utterance;
    for_each_cell(own,
                  [&](Index t, Index u) { visit(t, u, own.real_index(t, u), own.cell(t, u)); });
  }

  Utterance utterance;
  LogProbs log_probs;
  SavedCells saved;
};

/// The same for some of its cells, which are stored in the order of `places`.
struct ListedCells {
  Index count() const { return std::ssize(places); }

  template <class Visit>
  void for_each(const Visit& visit) const {
    Index index = 0;
    for (const auto& [t, u] : places) {
      visit(t, u, index, index);
      ++index;
    }
  }

  Utterance utterance;
  LogProbs log_probs;
  SavedCells saved;
  std::span<const Place> places;
};

class RnntArcs {
 public:
  explicit RnntArcs(const RnntOptions& options) : options_(options) {}
  RnntArcs(const RnntArcs&) = delete;
  RnntArcs& operator=(const RnntArcs&) = delete;

  Index durations() const { return std::ssize(options_.durations); }
  std::span<const Step> steps() const {
    return durations() > 0 ? std::span<const Step>(tdt_steps_.steps) : rnnt_steps_;
  }

  /// Calls `body(weigh)`. `weigh(t, tokens, durations, put)` takes a cell's log-probabilities, and
  /// calls `put` with its arcs' log-weights, in the order of the steps.
  template <class Body>
  void with_weights(const Utterance utterance, const Body& body) const {
    if (durations() == 0) {
      return body([rnnt = rnnt_, utterance](Index t, const Arcs& tokens, const double*, auto put) {
        put(tokens.blank);
        put(tokens.label + rnnt.label_bonus(utterance, t));
      });
    }
    body([rnnt = rnnt_, tdt = tdt_, all = steps(), utterance](Index t, Arcs tokens,
                                                              const double* durations, auto put) {
      tokens.label += rnnt.delay_bonus(utterance, t);
      Index index = 0;
      for (const Step& step : all) {
        put(tdt.weight(index++, tokens, durations, t + step.frames == utterance.frames));
      }
    });
  }

  /// `Cells` is AllCells or ListedCells.
  template <class Cells>
  void set_weights(const Cells& cells, Lattice& lattice) const;

  /// The posteriors of a cell's blank and label, summed over their durations.
  Arcs token_posteriors(const Lattice& lattice, Index t, Index u) const;

  /// After forward-backward, replaces each cell's softmax with its gradient, whose entries at the
  /// arcs' own classes need float64. It leaves the cell's posteriors, with FastEmit applied, in
  /// place of its tokens' log-probabilities.
  template <class Cells>
  void save_gradients(const Cells& cells, const std::int32_t* labels, const Lattice& lattice) const;

 private:
  const RnntOptions& options_;
  transducer::Rnnt rnnt_{options_};
  std::array<Step, 2> rnnt_steps_ = rnnt_.steps();
  transducer::TdtSteps tdt_steps_{options_.durations};
  transducer::Tdt tdt_{tdt_steps_, tdt_steps_.duration_indices.data(), options_};
};

}  // namespace wavetile::cpu
