#include "cpu/transducer/spread.h"

#include <utility>

#include "core/scratch.h"
#include "core/strided.h"

namespace wavetile::cpu {
namespace {

// In shorter rows, too many of the cache lines are shared with a neighbour and cannot be streamed.
constexpr Index min_streamed_row_bytes = 512;

GradientJob job_for(Index classes, const RnntOptions& options, bool stream) {
  return {classes, static_cast<std::int32_t>(options.blank), options.fused_log_softmax, stream,
          options.clamp};
}

}  // namespace

void spread(const StoredRows& rows, const LatticeCell* lattice, std::span<const float> scales,
            const TensorView& grad) {
  const ConstTensorView& logits = rows.logits;
  const auto kernel = rows.kernels.spread[kernel_index(logits.dtype())];
  const Index classes = logits.size(-1);
  const Index element_bytes = size_of(logits.dtype());
  const bool gather = logits.stride(-1) != 1;
  const bool scatter = grad.stride(-1) != 1;
  const bool stream = !scatter && grad.data() != logits.data() &&
                      rows.row_bytes() >= min_streamed_row_bytes &&
                      outgrows_caches(2 * rows.batch.geometry().cells * rows.row_bytes());
  const RowPlan plan = plan_rows(rows.batch, Rows::with_padding, rows.context);
  const Scratch<std::byte> staged(gather || scatter ? rows.row_bytes() : 0, plan.threads,
                                  rows.context);
  const GradientJob job = job_for(classes, rows.options, stream);

  // The rows that were scored last may still be in cache.
  for_each_task(plan, Order::backwards, [&](const RowTask& task, int worker) {
    const RowLocator logit_rows(logits, rows.batch, task.b);
    const RowLocator grad_rows(grad, rows.batch, task.b);
    const float scale = scales[static_cast<std::size_t>(task.b)];
    void* const buffer = staged.slot(worker);
    GradientRow waiting[RowBlock::capacity];
    Index count = 0;
    for_each_cell(rows.batch, task, [&](const Cell& cell) {
      const void* row = logit_rows.at(cell.t, cell.u);
      void* grad_row = grad_rows.at(cell.t, cell.u);
      if (gather && cell.is_node) {
        copy_strided(row, logits.stride(-1), buffer, 1, classes, element_bytes);
      }
      waiting[count++] = {gather ? buffer : row, scatter ? buffer : grad_row,
                          cell.is_node ? lattice[cell.index].gradient : RowGradient{}, cell.label,
                          scale};
      if (gather || scatter || count == RowBlock::capacity) {
        kernel(job, waiting, std::exchange(count, 0));
      }
      if (scatter) copy_strided(buffer, 1, grad_row, grad.stride(-1), classes, element_bytes);
    });
    kernel(job, waiting, count);
    if (stream) kernels().finish_streaming();
  });
}

void spread_in_place(std::span<float> row, const RowGradient& gradient, std::int32_t label,
                     float scale, const RnntOptions& options) {
  const GradientRow only{row.data(), row.data(), gradient, label, scale};
  kernels().transducer.spread[kernel_index(DType::float32)](
      job_for(std::ssize(row), options, false), &only, 1);
}

}  // namespace wavetile::cpu
