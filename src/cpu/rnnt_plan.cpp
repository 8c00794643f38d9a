#include "cpu/rnnt_plan.h"

#include <algorithm>

#include "core/parallel.h"
#include "core/strided.h"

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

RnntPlan plan_rnnt(const RnntInputs& inputs, const Context& context) {
  const auto& [logits, targets, logit_lengths, target_lengths] = inputs;
  const bool packed = logits.rank() == 2;
  RnntPlan plan;
  for (Index b = 0; b < targets.size(0); ++b) {
    Utterance utterance{};
    utterance.frames = read_index(logit_lengths, b * logit_lengths.stride(0));
    utterance.labels = read_index(target_lengths, b * target_lengths.stride(0));
    utterance.stored_width = packed ? utterance.labels + 1 : logits.size(2);
    utterance.stored_cells = (packed ? utterance.frames : logits.size(1)) * utterance.stored_width;
    utterance.first_cell = plan.cells;
    utterance.first_node = plan.nodes;
    utterance.first_label = std::ssize(plan.labels);
    for (Index u = 0; u < utterance.labels; ++u) {
      plan.labels.push_back(static_cast<std::int32_t>(
          read_index(targets, b * targets.stride(0) + u * targets.stride(1))));
    }
    plan.labels.push_back(no_label);
    plan.cells += utterance.stored_cells;
    plan.nodes += utterance.nodes();
    plan.utterances.push_back(utterance);
  }

  const Index cell_work = logits.size(-1) + cell_overhead;
  plan.threads = threads_for(plan.cells, ceil_div(work_per_thread, cell_work), context);
  const Index task_cells = std::min(ceil_div(max_task_work, cell_work),
                                    ceil_div(plan.cells, plan.threads * min_tasks_per_thread));
  Index tasks = 0;
  for (const Utterance& utterance : plan.utterances) {
    tasks += ceil_div(utterance.stored_cells, task_cells);
  }
  plan.row_tasks.reserve(static_cast<std::size_t>(tasks));  // An absurd size fails here, at once.
  for (Index b = 0; b < targets.size(0); ++b) {
    const Index cells = plan.utterance(b).stored_cells;
    for (Index begin = 0; begin < cells; begin += task_cells) {
      plan.row_tasks.push_back({b, begin, std::min(cells, begin + task_cells)});
    }
  }
  return plan;
}

}  // namespace wavetile::cpu
