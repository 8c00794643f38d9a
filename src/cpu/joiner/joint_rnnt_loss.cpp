#include <algorithm>

#include "cpu/backend.h"
#include "cpu/joiner/backward.h"
#include "cpu/transducer/passes.h"
#include "cpu/transducer/score.h"

namespace wavetile::cpu {
namespace {

/// Makes the rows of a block of nodes, and scores them while they are in cache.
void score_block(const Joiner& joiner, Index first, const Scores& scores, const Cells& cells,
                 int worker) {
  const Batch& batch = joiner.batch();
  const Index count = std::min(block_nodes, batch.nodes() - first);
  Node nodes[block_nodes] = {batch.node_at(first)};
  for (Index i = 1; i < count; ++i) nodes[i] = batch.node_after(nodes[i - 1]);
  joiner.compute({nodes, nodes + count}, nullptr, worker);

  RowScorer scorer(kernels().transducer.score[kernel_index(DType::float32)], batch,
                   joiner.options(), scores, cells, first);
  for (Index i = 0; i < count; ++i) {
    const auto [b, t, u] = nodes[i];
    scorer.add(joiner.logits(worker) + i * padded_pitch(joiner.classes()), batch.labels(b)[u],
               batch.utterance(b).cell(t, u));
  }
  scorer.flush();
}

}  // namespace

void joint_rnnt_loss(const transducer::Joiner& inputs, const transducer::Problem& problem,
                     const transducer::Passes& passes, const JointGradients& gradients,
                     const Context& context) {
  const Batch batch(problem);
  const Joiner joiner(inputs, batch, problem.options, context);
  const auto score = [&](const Scores& scores, const Cells& cells) {
    parallel_for(ceil_div(batch.nodes(), block_nodes), joiner.threads(), Subnormals::flush,
                 [&](Index block, int worker) {
                   score_block(joiner, block * block_nodes, scores, cells, worker);
                 });
  };
  const auto spread = [&](const ConstCells& cells, std::span<const float> scales) {
    differentiate(joiner, cells, scales, gradients);
  };
  run_passes({problem, batch, passes, transducer::wants_any(gradients), joiner.threads(), context},
             {score, spread});
}

}  // namespace wavetile::cpu
