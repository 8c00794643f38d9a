#include "cpu/backend.h"
#include "cpu/transducer/passes.h"
#include "cpu/transducer/score.h"
#include "cpu/transducer/spread.h"

namespace wavetile::cpu {

void rnnt_loss(const ConstTensorView& logits, const transducer::Problem& problem,
               const transducer::Passes& passes, const std::optional<TensorView>& grad,
               const Context& context) {
  const Batch batch(problem);
  const StoredRows rows{logits, batch, problem.options, context};
  const int threads = threads_for_rows(batch, batch.nodes(), context);
  run_passes(
      {problem, batch, passes, grad.has_value(), threads, context},
      {.score = [&](const Scores& scores, const Cells& cells) { score(rows, scores, cells); },
       .spread = [&](const ConstCells& cells,
                     std::span<const float> scales) { spread(rows, cells, scales, *grad); }});
}

}  // namespace wavetile::cpu
