#include "cpu/transducer/spread.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/scratch.h"
#include "core/strided.h"

namespace wavetile::cpu {
namespace {

// In shorter rows, too many of the cache lines are shared with a neighbour and cannot be streamed.
constexpr Index min_streamed_row_bytes = 512;

/// Without the softmax, NaN would otherwise reach only the two arcs' entries.
float scale_or_nan(const LatticeCell& cell, float scale) {
  return std::isnan(cell.blank_posterior) ? cell.blank_posterior : scale;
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
  const Scratch<std::byte> staged(gather || scatter ? rows.row_bytes() : 0, rows.plan.threads,
                                  rows.context);
  const GradientJob job{classes, static_cast<std::int32_t>(rows.options.blank),
                        rows.options.fused_log_softmax, stream, rows.options.clamp};

  // The rows that were scored last may still be in cache.
  for_each_task(rows.plan, Order::backwards, [&](const RowTask& task, int worker) {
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
      const LatticeCell kept = cell.is_node ? lattice[cell.index] : LatticeCell{};
      waiting[count++] = {gather ? buffer : row, scatter ? buffer : grad_row, kept, cell.label,
                          scale_or_nan(kept, scale)};
      if (gather || scatter || count == RowBlock::capacity) {
        kernel(job, waiting, std::exchange(count, 0));
      }
      if (scatter) copy_strided(buffer, 1, grad_row, grad.stride(-1), classes, element_bytes);
    });
    kernel(job, waiting, count);
    if (stream) kernels().finish_streaming();
  });
}

Arcs arc_gradients(const Arcs& log_probs, const Arcs& posteriors, bool label_is_blank) {
  const double occupancy = posteriors.blank + posteriors.label;
  const double at_blank = occupancy * std::exp(log_probs.blank) - posteriors.blank;
  if (label_is_blank) return {at_blank - posteriors.label, 0};
  return {at_blank, occupancy * std::exp(log_probs.label) - posteriors.label};
}

void spread_in_place(std::span<float> row, const SettledCell& cell, std::int32_t label, float scale,
                     const RnntOptions& options) {
  const float limit = options.clamp > 0 ? options.clamp : std::numeric_limits<float>::infinity();
  kernels().transducer.weighted_softmax(
      {row.data(), std::ssize(row), cell.shift, cell.weight, limit, scale});
  if (label != no_label)
    row.begin()[label] = std::clamp(cell.label_gradient, -limit, limit) * scale;
  row.begin()[options.blank] = std::clamp(cell.blank_gradient, -limit, limit) * scale;
}

}  // namespace wavetile::cpu
