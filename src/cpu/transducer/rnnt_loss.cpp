#include "cpu/backend.h"
#include "cpu/transducer/gradient.h"
#include "cpu/transducer/log_probs.h"
#include "cpu/transducer/passes.h"

namespace wavetile::cpu {

void rnnt_loss(const ConstTensorView& logits, const transducer::Problem& problem,
               const transducer::Passes& passes, const std::optional<TensorView>& grad,
               const Context& context) {
  const Batch batch(problem);
  const StoredRows rows{logits, batch, problem.options, context};
  const int threads = threads_for_rows(batch, batch.real_cells(), context);
  const LossCall call{problem, batch, passes, grad.has_value(), threads, context};
  const auto forward = [&](const SavedCells& cells) {
    return forward_over_every_cell(
        call, cells, [&](const LogProbs& log_probs) { compute_log_probs(rows, log_probs, cells); });
  };
  const auto gradient = [&](const ConstSavedCells& cells, std::span<const float> scales) {
    write_gradient(rows, cells, scales, *grad);
  };
  run_passes(call, {forward, gradient});
}

}  // namespace wavetile::cpu
