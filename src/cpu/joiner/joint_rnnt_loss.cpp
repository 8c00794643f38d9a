#include <algorithm>

#include "cpu/backend.h"
#include "cpu/joiner/backward.h"
#include "cpu/transducer/passes.h"
#include "cpu/transducer/score.h"

namespace wavetile::cpu {
namespace {

/// Makes a block of nodes' logits for the current band, and scores them while they are in cache.
/// `partials` carries every node's score from band to band, and is null if there is only one.
void score_block(const Joiner& joiner, Index first, PartialScore* partials, const Scores& scores,
                 const Cells& cells, int worker) {
  const Batch& batch = joiner.batch();
  const TransducerKernels& scoring = kernels().transducer;
  const Index count = std::min(block_nodes, batch.nodes() - first);
  Node nodes[block_nodes] = {batch.node_at(first)};
  for (Index i = 1; i < count; ++i) nodes[i] = batch.node_after(nodes[i - 1]);
  joiner.compute({nodes, nodes + count}, nullptr, worker);

  const auto skipped = static_cast<std::int32_t>(joiner.first_class());
  const Index tokens_left = batch.geometry().classes - skipped;
  RowScorer scorer(scoring.finish_scores, batch, joiner.options(), scores, cells, first);
  for (Index i = 0; i < count; ++i) {
    const auto [b, t, u] = nodes[i];
    const std::int32_t label = batch.labels(b)[u];
    const RowPart part{joiner.logits(worker) + i * padded_pitch(joiner.max_classes()),
                       std::min(joiner.classes(), tokens_left),
                       static_cast<std::int32_t>(joiner.options().blank) - skipped,
                       label - skipped};
    PartialScore score = skipped == 0 ? PartialScore() : partials[first + i];
    scoring.score_part(part, score);
    if (part.classes < tokens_left) {
      partials[first + i] = score;
    } else {
      scorer.add(score, part, label, batch.utterance(b).cell(t, u));
    }
  }
  scorer.flush();
}

void score(Joiner& joiner, const Scores& scores, const Cells& cells) {
  const Index nodes = joiner.batch().nodes();
  const Scratch<PartialScore> partials(joiner.bands() > 1 ? nodes : 0, 1, joiner.context());
  for (Index band = 0; band < joiner.bands(); ++band) {
    joiner.select(band);
    parallel_for(ceil_div(nodes, block_nodes), joiner.threads(), Subnormals::flush,
                 [&](Index block, int worker) {
                   score_block(joiner, block * block_nodes, partials.slot(), scores, cells, worker);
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
      {.score = [&](const Scores& scores, const Cells& cells) { score(joiner, scores, cells); },
       .spread =
           [&](const ConstCells& cells, std::span<const float> scales) {
             differentiate(joiner, cells, scales, gradients);
           }});
}

}  // namespace wavetile::cpu
