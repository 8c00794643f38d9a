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
// Padding, and rows whose gradient is zero, make tasks unequal, so each thread gets several.
constexpr Index min_tasks_per_thread = 4;

Index cell_work(const Batch& batch) { return batch.geometry().classes + cell_overhead; }

}  // namespace

int threads_for_rows(const Batch& batch, Index rows, const Context& context) {
  return threads_for(rows, ceil_div(work_per_thread, cell_work(batch)), context);
}

RowPlan plan_rows(const Batch& batch, Rows rows, const Context& context) {
  const bool has_padding = rows == Rows::with_padding;
  const Index total = has_padding ? batch.geometry().cells : batch.real_cells();
  RowPlan plan{threads_for_rows(batch, total, context), {}};
  if (total == 0) return plan;
  const Index task_cells = std::min(ceil_div(max_task_work, cell_work(batch)),
                                    ceil_div(total, plan.threads * min_tasks_per_thread));
  // Each utterance may end in a short task.
  plan.tasks.reserve(static_cast<std::size_t>(total / task_cells + batch.size()));
  for (Index b = 0; b < batch.size(); ++b) {
    const Utterance& utterance = batch.utterance(b);
    const Index cells =
        has_padding ? batch.geometry().stored_cells(utterance) : utterance.real_cells();
    const Index width = has_padding ? utterance.stored_width : utterance.labels + 1;
    for (Index begin = 0; begin < cells; begin += task_cells) {
      plan.tasks.push_back({b, width, begin, std::min(cells, begin + task_cells)});
    }
  }
  return plan;
}

}  // namespace wavetile::cpu
