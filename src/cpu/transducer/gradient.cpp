#include "cpu/transducer/gradient.h"

#include <algorithm>

#include "core/host_access.h"
#include "core/scratch.h"

namespace wavetile::cpu {
namespace {

// In shorter rows, too many of the cache lines are shared with a neighbour and cannot be streamed.
constexpr Index min_streamed_row_bytes = 512;

GradientJob job_for(const Batch& batch, const RnntOptions& options, bool stream) {
  return {batch.geometry().classes,
          batch.geometry().durations,
          static_cast<std::int32_t>(options.blank),
          0,
          options.fused_log_softmax,
          stream,
          options.clamp};
}

bool is_worth_streaming(const StoredRows& rows, const TensorView& grad) {
  return grad.stride(-1) == 1 && grad.data() != rows.logits.data() &&
         rows.row_bytes() >= min_streamed_row_bytes &&
         exceeds_last_level_cache(2 * rows.batch.geometry().cells * rows.row_bytes());
}

}  // namespace

void write_gradient(const StoredRows& rows, const ConstSavedCells& cells,
                    std::span<const float> scales, const TensorView& grad) {
  const ConstTensorView& logits = rows.logits;
  const auto kernel = rows.kernels.gradient[kernel_index(logits.dtype())];
  const Index classes = logits.size(-1);
  const Index element_bytes = size_of(logits.dtype());
  const bool gather = logits.stride(-1) != 1;
  const bool scatter = grad.stride(-1) != 1;
  const bool stream = is_worth_streaming(rows, grad);
  const bool stages = gather || scatter;
  const RowPlan plan = plan_rows(rows.batch, Rows::with_padding, rows.context);
  const Scratch<std::byte> staged(stages ? rows.row_bytes() : 0, plan.threads, rows.context);
  const GradientJob job = job_for(rows.batch, rows.options, stream);

  // The rows that were read last may still be in cache.
  for_each_task(plan, Order::backwards, [&](const RowTask& task, int worker) {
    const RowLocator logit_rows(logits, rows.batch, task.b);
    const RowLocator grad_rows(grad, rows.batch, task.b);
    const float scale = scales[static_cast<std::size_t>(task.b)];
    void* const buffer = staged.slot(worker);
    for_each_run(rows.batch, task, stages ? 1 : task.width, [&](const CellRun& run) {
      const void* row = logit_rows.at(run.t, run.u);
      void* grad_row = grad_rows.at(run.t, run.u);
      if (gather && run.are_real)
        copy_strided(row, logits.stride(-1), buffer, 1, classes, element_bytes);
      kernel(job, {.count = run.count,
                   .logits = gather ? buffer : row,
                   .logit_step_bytes = logit_rows.position_bytes(),
                   .grad = scatter ? buffer : grad_row,
                   .grad_step_bytes = grad_rows.position_bytes(),
                   .cells = cells.start_of(run.first),
                   .cell_floats = transducer::lattice_width(cells.duration_count()),
                   .labels = run.are_real ? rows.batch.labels(task.b) + run.u : nullptr,
                   .scale = run.are_real ? scale : 0});
      if (scatter) copy_strided(buffer, 1, grad_row, grad.stride(-1), classes, element_bytes);
    });
    if (stream) kernels().stream_fence();
  });
}

void write_gradient_in_place(std::span<float> logits, Index first, const Batch& batch,
                             const Cell& cell, const ConstSavedCells& cells, float scale,
                             const RnntOptions& options) {
  const Index index = batch.utterance(cell.b).cell(cell.t, cell.u);
  GradientJob job = job_for(batch, options, false);
  job.first_class = static_cast<std::int32_t>(first);
  job.classes = std::min(job.classes - first, std::ssize(logits));
  job.durations = std::ssize(logits) - job.classes;
  kernels().transducer.gradient[kernel_index(DType::float32)](
      job, {1, logits.data(), 0, logits.data(), 0, cells.start_of(index), 0,
            batch.labels(cell.b) + cell.u, scale});
}

}  // namespace wavetile::cpu
