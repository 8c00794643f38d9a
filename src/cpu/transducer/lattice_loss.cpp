#include "cpu/backend.h"
#include "cpu/transducer/forward_backward.h"
#include "cpu/transducer/rows.h"
#include "transducer/reduction.h"

namespace wavetile::cpu {
namespace {

void set_weights(Lattice& lattice, const ConstTensorView& scores, const Batch& batch, Index b,
                 std::span<const Step> steps) {
  const Utterance utterance = batch.utterance(b);
  const RowLocator rows(scores, batch, b);
  const Index stride = scores.stride(-1);
  lattice.set_weights([&](const auto& put_for) {
    for_each_cell(utterance, [&](Index t, Index u) {
      const auto* row = static_cast<const float*>(rows.at(t, u));
      auto put = put_for(t, u);
      Index offset = 0;
      for (const Step& step : steps) {
        put(transducer::stays_inside(step, utterance, t, u) ? static_cast<double>(row[offset])
                                                            : impossible);
        offset += stride;
      }
    });
  });
}

void write_gradient(const Lattice& lattice, double scale, const Batch& batch, Index b,
                    const TensorView& grad) {
  const Utterance& utterance = batch.utterance(b);
  const RowLocator rows(grad, batch, b);
  const Index steps = grad.size(-1);
  const Index stride = grad.stride(-1);
  const RowTask all{b, utterance.stored_width, 0, batch.geometry().stored_cells(utterance)};
  for_each_run(batch, all, 1, [&](const CellRun& cell) {
    auto* row = static_cast<float*>(rows.at(cell.t, cell.u));
    for (Index step = 0; step < steps; ++step) {
      const double posterior = cell.are_real ? lattice.posteriors(cell.t, cell.u)(step) : 0;
      row[step * stride] = static_cast<float>(0 - scale * posterior);
    }
  });
}

}  // namespace

void lattice_loss(const ConstTensorView& scores, const transducer::Problem& problem,
                  std::span<const LatticeStep> steps, const TensorView& costs,
                  const std::optional<TensorView>& grad, const Context& context) {
  const Batch batch(problem);
  std::vector<double> utterance_costs(static_cast<std::size_t>(batch.size()));
  const LatticePass pass(batch, steps, threads_for_rows(batch, batch.real_cells(), context),
                         context);
  pass.for_each([&](Index b, Lattice& lattice) {
    set_weights(lattice, scores, batch, b, steps);
    utterance_costs.begin()[b] = 0 - (grad ? lattice.forward_backward() : lattice.forward());
    if (grad) write_gradient(lattice, 1 / cost_divisor(problem), batch, b, *grad);
  });
  write_costs(problem, utterance_costs, costs);
}

}  // namespace wavetile::cpu
