#include "cpu/transducer/rows.h"

#include <algorithm>

namespace wavetile::cpu {
namespace {

// Work is counted in logits. A cell's bookkeeping and lattice take as long as this many.
constexpr Index cell_overhead = 128;
// About 10 microseconds, which pays for the three parallel regions of a call.
constexpr Index work_per_thread = Index{1} << 16;
// Long enough for the prefetchers to get going, short enough to even out the threads.
constexpr Index max_task_work = Index{1} << 19;
// Padding and dead rows make tasks unequal, so each thread gets several.
constexpr Index min_tasks_per_thread = 4;

}  // namespace

RowPlan plan_rows(const Batch& batch, const Context& context) {
  const transducer::Geometry& geometry = batch.geometry();
  const Index cell_work = geometry.classes + cell_overhead;
  RowPlan plan{threads_for(geometry.cells, ceil_div(work_per_thread, cell_work), context), {}};
  const Index task_cells = std::min(ceil_div(max_task_work, cell_work),
                                    ceil_div(geometry.cells, plan.threads * min_tasks_per_thread));
  // At once, so that an absurd size fails here. Each utterance may end in a short task.
  if (batch.size() > 0) {
    plan.tasks.reserve(static_cast<std::size_t>(geometry.cells / task_cells + batch.size()));
  }
  for (Index b = 0; b < batch.size(); ++b) {
    const Index cells = geometry.stored_cells(batch.utterance(b));
    for (Index begin = 0; begin < cells; begin += task_cells) {
      plan.tasks.push_back({b, begin, std::min(cells, begin + task_cells)});
    }
  }
  return plan;
}

}  // namespace wavetile::cpu
