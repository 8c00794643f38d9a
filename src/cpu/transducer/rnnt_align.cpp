#include "cpu/transducer/rnnt_align.h"

#include <cmath>

#include "cpu/backend.h"
#include "cpu/transducer/log_probs.h"
#include "cpu/transducer/rnnt_lattice_pass.h"

namespace wavetile::cpu {
namespace {

template <class T>
T& element(const TensorView& view, Index b, Index u) {
  return static_cast<T*>(view.data())[b * view.stride(0) + u * view.stride(1)];
}

}  // namespace

void align(const StoredRows& rows,
           void (*find_log_probs)(const StoredRows&, const LogProbs&, const SavedCells&),
           const TensorView& frames, const TensorView& posteriors) {
  using transducer::no_frame;
  const Batch& batch = rows.batch;
  const RnntLatticePass pass(
      batch, rows.options, threads_for_rows(batch, batch.real_cells(), rows.context), rows.context);
  find_log_probs(rows, pass.log_probs(), {nullptr, 0});
  pass.for_each([&](Index b, Lattice& lattice) {
    for (Index u = 0; u < frames.size(1); ++u) element<std::int32_t>(frames, b, u) = no_frame;
    // Blanks come first among the steps, so on a tie the backtrace takes the blank, which puts the
    // label at the earlier frame.
    lattice.viterbi([&](Index t, Index u, Index step) {
      if (pass.steps().begin()[step].labels > 0)
        element<std::int32_t>(frames, b, u) = static_cast<std::int32_t>(t);
    });
    const bool is_nan = std::isnan(lattice.forward_backward());
    for (Index u = 0; u < frames.size(1); ++u) {
      const std::int32_t t = element<std::int32_t>(frames, b, u);
      const double unaligned = is_nan && u < batch.utterance(b).labels ? NAN : 0;
      element<float>(posteriors, b, u) = static_cast<float>(
          t == no_frame ? unaligned : pass.token_posteriors(lattice, t, u).label);
    }
  });
}

void rnnt_align(const ConstTensorView& logits, const transducer::Problem& problem,
                const TensorView& frames, const TensorView& posteriors, const Context& context) {
  const Batch batch(problem);
  align({logits, batch, problem.options, context}, compute_log_probs, frames, posteriors);
}

}  // namespace wavetile::cpu
