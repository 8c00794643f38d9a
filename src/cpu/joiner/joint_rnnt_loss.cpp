#include <algorithm>

#include "cpu/backend.h"
#include "cpu/joiner/backward.h"
#include "cpu/transducer/log_probs.h"
#include "cpu/transducer/passes.h"

namespace wavetile::cpu {
namespace {

/// Computes a block of cells' logits for the current band, and their log-probabilities while they
/// are in cache. `partials` carries every cell's running softmax from band to band, and is null if
/// there is only one.
void block_log_probs(const Joiner& joiner, Index first, PartialSoftmax* partials,
                     const LogProbs& log_probs, const SavedCells& saved, int worker) {
  const Batch& batch = joiner.batch();
  const TransducerKernels& row_kernels = kernels().transducer;
  const Index count = std::min(block_cells, batch.real_cells() - first);
  Cell cells[block_cells] = {batch.cell_at(first)};
  for (Index i = 1; i < count; ++i) cells[i] = batch.cell_after(cells[i - 1]);
  joiner.compute({cells, cells + count}, nullptr, worker);

  const auto first_class = static_cast<std::int32_t>(joiner.first_class());
  const Index tokens_left = batch.geometry().classes - first_class;
  LogProbsWriter writer(row_kernels.finish_log_probs, batch, joiner.options(), log_probs, saved,
                        first);
  for (Index i = 0; i < count; ++i) {
    const auto [b, t, u] = cells[i];
    const std::int32_t label = batch.labels(b)[u];
    const RowPart part{joiner.logits(worker) + i * padded_pitch(joiner.max_classes()),
                       std::min(joiner.classes(), tokens_left),
                       static_cast<std::int32_t>(joiner.options().blank) - first_class,
                       label - first_class};
    PartialSoftmax partial = first_class == 0 ? PartialSoftmax() : partials[first + i];
    row_kernels.add_row_part(part, partial);
    if (part.classes < tokens_left) {
      partials[first + i] = partial;
    } else {
      writer.add(partial, part, label, batch.utterance(b).cell(t, u));
    }
  }
  writer.flush();
}

void compute_log_probs(Joiner& joiner, const LogProbs& log_probs, const SavedCells& saved) {
  const Index cells = joiner.batch().real_cells();
  const Scratch<PartialSoftmax> partials(joiner.bands() > 1 ? cells : 0, 1, joiner.context());
  for (Index band = 0; band < joiner.bands(); ++band) {
    joiner.select(band);
    parallel_for(ceil_div(cells, block_cells), joiner.threads(), Subnormals::flush,
                 [&](Index block, int worker) {
                   block_log_probs(joiner, block * block_cells, partials.slot(), log_probs, saved,
                                   worker);
                 });
  }
}

}  // namespace

void joint_rnnt_loss(const transducer::Joiner& inputs, const transducer::Problem& problem,
                     const transducer::Passes& passes, const JointGradients& gradients,
                     const Context& context) {
  const Batch batch(problem);
  Joiner joiner(inputs, batch, problem.options, context);
  run_passes(
      {problem, batch, passes, transducer::wants_any(gradients), joiner.threads(), context},
      {.log_probs = [&](const LogProbs& log_probs,
                        const SavedCells& saved) { compute_log_probs(joiner, log_probs, saved); },
       .gradient =
           [&](const ConstSavedCells& saved, std::span<const float> scales) {
             joiner_backward(joiner, saved, scales, gradients);
           }});
}

}  // namespace wavetile::cpu
