#include "cpu/transducer/log_probs.h"

#include <algorithm>

#include "core/host_access.h"
#include "core/scratch.h"

namespace wavetile::cpu {
namespace {

// Rows whose classes are strided are gathered this many logits at a time, or singly if longer: half
// of a first-level cache in float32.
constexpr Index staged_logits = 4096;

}  // namespace

void compute_log_probs(const StoredRows& rows, const LogProbs& log_probs, const SavedCells& cells) {
  const ConstTensorView& logits = rows.logits;
  const Batch& batch = rows.batch;
  const Index classes = logits.size(-1);
  const Index row_bytes = rows.row_bytes();
  const bool gather = logits.stride(-1) != 1;
  const Index staged_rows = std::clamp<Index>(staged_logits / classes, 1, RowBlock::capacity);
  const RowPlan plan = plan_rows(batch, Rows::without_padding, rows.context);
  const Scratch<std::byte> staged(gather ? staged_rows * row_bytes : 0, plan.threads, rows.context);

  for_each_task(plan, Order::forwards, [&](const RowTask& task, int worker) {
    const RowLocator locator(logits, batch, task.b);
    LogProbsWriter writer(rows.kernels.log_probs[kernel_index(logits.dtype())], batch, rows.options,
                          log_probs, cells, batch.first_real_cell(task.b) + task.begin);
    for_each_run(batch, task, gather ? 1 : task.width, [&](const CellRun& run) {
      const void* row = locator.at(run.t, run.u);
      if (gather) {
        if (writer.count() == staged_rows) writer.flush();
        void* copy = staged.slot(worker) + writer.count() * row_bytes;
        copy_strided(row, logits.stride(-1), copy, 1, classes, size_of(logits.dtype()));
        row = copy;
      }
      writer.add(row, locator.position_bytes(), batch.labels(task.b) + run.u, run.first, run.count);
    });
    writer.flush();
  });
}

}  // namespace wavetile::cpu
