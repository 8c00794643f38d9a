#include "cpu/transducer/rnnt_align.h"

#include <cmath>

#include "cpu/backend.h"
#include "cpu/transducer/log_probs.h"
#include "cpu/transducer/rnnt_lattice_pass.h"

namespace wavetile::cpu {
namespace {

using transducer::no_frame;

template <class T>
T& element(const TensorView& view, Index b, Index u) {
  return static_cast<T*>(view.data())[b * view.stride(0) + u * view.stride(1)];
}

}  // namespace

void UtteranceAlignment::write(const Lattice& lattice, const RnntArcs& arcs) const {
  const auto write_frames = [&](Index u, Index start, Index end) {
    element<std::int32_t>(starts, b, u) = static_cast<std::int32_t>(start);
    if (ends != nullptr) element<std::int32_t>(*ends, b, u) = static_cast<std::int32_t>(end);
  };
  for (Index u = 0; u < starts.size(1); ++u) write_frames(u, no_frame, no_frame);
  // Blanks come first among the steps, so on a tie the backtrace takes the blank, which puts the
  // label at the earlier frame.
  if (std::isfinite(lattice.viterbi())) {
    lattice.follow_best_path([&](Index t, Index u, Index step_index) {
      const Step& step = arcs.steps().begin()[step_index];
      if (step.labels > 0) write_frames(u, t, transducer::end_of_label(t, step));
    });
  }
  const bool is_nan = std::isnan(lattice.forward_backward());
  for (Index u = 0; u < starts.size(1); ++u) {
    const std::int32_t t = element<std::int32_t>(starts, b, u);
    const double unaligned = is_nan && u < labels ? NAN : 0;
    element<float>(posteriors, b, u) =
        static_cast<float>(t == no_frame ? unaligned : arcs.token_posteriors(lattice, t, u).label);
  }
}

void UtteranceAlignment::write_log_probs(const ListedCells& cells,
                                         const TensorView& log_probs) const {
  // A label that is not aligned gets 0 or NaN, as its posterior did.
  for (Index u = 0; u < starts.size(1); ++u) {
    element<float>(log_probs, b, u) = element<float>(posteriors, b, u);
  }
  cells.for_each([&](Index t, Index u, Index index, Index /*saved*/) {
    if (u == labels || element<std::int32_t>(starts, b, u) != t) return;
    element<float>(log_probs, b, u) = static_cast<float>(cells.log_probs.tokens[index].label);
  });
}

void align(const StoredRows& rows,
           void (*find_log_probs)(const StoredRows&, const LogProbs&, const SavedCells&),
           const TensorView& frames, const TensorView& posteriors) {
  const Batch& batch = rows.batch;
  const RnntLatticePass pass(
      batch, rows.options, threads_for_rows(batch, batch.real_cells(), rows.context), rows.context);
  find_log_probs(rows, pass.log_probs(), {nullptr, 0});
  pass.for_each([&](Index b, const Lattice& lattice) {
    UtteranceAlignment{b, batch.utterance(b).labels, frames, posteriors}.write(lattice,
                                                                               pass.arcs());
  });
}

void rnnt_align(const ConstTensorView& logits, const transducer::Problem& problem,
                const TensorView& frames, const TensorView& posteriors, const Context& context) {
  const Batch batch(problem);
  align({logits, batch, problem.options, context}, compute_log_probs, frames, posteriors);
}

}  // namespace wavetile::cpu
