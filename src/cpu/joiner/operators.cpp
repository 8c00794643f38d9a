#include "cpu/backend.h"
#include "cpu/joiner/backward.h"
#include "cpu/joiner/bounds.h"
#include "cpu/joiner/scoring.h"
#include "cpu/transducer/passes.h"
#include "transducer/reduction.h"

namespace wavetile::cpu {
namespace {

using Purpose = BoundedPass::Purpose;

void run_rounds(BoundedPass& pass, Joiner& joiner) {
  pass.run({[&](UpperBounds& bounds) { set_bounds(joiner, bounds); },
            [&](std::span<const ChosenCells> chosen) { score_chosen_cells(joiner, chosen); }});
}

std::vector<double> forward(Joiner& joiner, const LossCall& call, const SavedCells& cells) {
  if (!transducer::uses_bounds(call.problem.geometry.classes, call.passes.skip_below)) {
    return forward_over_every_cell(call, cells, [&](const LogProbs& log_probs) {
      score_every_cell(joiner, log_probs, cells);
    });
  }
  BoundedPass pass(call.batch, call.problem.options,
                   cells.are_saved() ? Purpose::gradients : Purpose::costs, call.passes.skip_below,
                   call.threads, call.context);
  run_rounds(pass, joiner);
  std::vector<double> costs(pass.costs().begin(), pass.costs().end());
  if (cells.are_saved()) pass.write_gradients(cells);
  return costs;
}

}  // namespace

void joint_rnnt_loss(const transducer::Joiner& inputs, const transducer::Problem& problem,
                     const transducer::Passes& passes, const JointGradients& gradients,
                     const Context& context) {
  const Batch batch(problem);
  Joiner joiner(inputs, batch, problem.options, context);
  const LossCall call{problem,          batch,  passes, transducer::wants_any(gradients),
                      joiner.threads(), context};
  run_passes(call, {[&](const SavedCells& cells) { return forward(joiner, call, cells); },
                    [&](const ConstSavedCells& cells, std::span<const float> scales) {
                      joiner_backward(joiner, cells, scales, gradients);
                    }});
}

void joint_rnnt_align(const transducer::Joiner& inputs, const transducer::Problem& problem,
                      const Alignment& results, const Context& context) {
  const Batch batch(problem);
  Joiner joiner(inputs, batch, problem.options, context);
  BoundedPass pass(batch, problem.options, Purpose::alignment, std::nullopt, joiner.threads(),
                   context);
  run_rounds(pass, joiner);
  pass.write_alignment(results);
  transducer::write_costs(problem, pass.costs(), results.costs);
}

}  // namespace wavetile::cpu
