// RNN-T stages 1 and 4. Rows of logits are independent, so these use every core for any batch.
#include <algorithm>
#include <cmath>
#include <utility>

#include "core/parallel.h"
#include "core/strided.h"
#include "cpu/dispatch.h"
#include "cpu/rnnt_stages.h"

namespace wavetile::cpu {
namespace {

// Rows whose classes are strided are gathered this many logits at a time, or singly if longer: half
// of a first-level cache in float32.
constexpr Index staged_logits = 4096;
// In shorter rows, too many of the cache lines are shared with a neighbour and cannot be streamed.
constexpr Index min_streamed_row_bytes = 512;

/// Finds one utterance's rows in the logits or the gradient, padded or packed.
template <class Void>
class RowLocator {
 public:
  RowLocator(const BasicTensorView<Void>& view, const RnntPlan& plan, Index b) {
    const Index bytes = size_of(view.dtype());
    const Utterance& utterance = plan.utterance(b);
    const bool packed = view.rank() == 2;
    origin_ = offset_by(view.data(), (packed ? utterance.first_cell : b) * view.stride(0) * bytes);
    position_bytes_ = view.stride(-2) * bytes;
    frame_bytes_ = packed ? utterance.stored_width * position_bytes_ : view.stride(1) * bytes;
  }

  Void* at(Index t, Index u) const {
    return offset_by(origin_, t * frame_bytes_ + u * position_bytes_);
  }

 private:
  Void* origin_;
  Index frame_bytes_;
  Index position_bytes_;
};

struct Cell {
  Index index;  // Among the cells of the batch.
  Index t;
  Index u;
  bool is_node;
  std::int32_t label;
};

template <class Visit>
void for_each_cell(const RnntPlan& plan, const RowTask& task, const Visit& visit) {
  const Utterance utterance = plan.utterance(task.utterance);
  const std::int32_t* labels = plan.labels.data() + utterance.first_label;
  Index t = task.begin / utterance.stored_width;
  Index u = task.begin % utterance.stored_width;
  for (Index cell = task.begin; cell < task.end; ++cell) {
    const bool is_node = t < utterance.frames && u <= utterance.labels;
    visit(Cell{utterance.first_cell + cell, t, u, is_node, is_node ? labels[u] : no_label});
    if (++u == utterance.stored_width) {
      u = 0;
      ++t;
    }
  }
}

/// Without the softmax, NaN would otherwise reach only the two arcs' entries.
float scale_or_nan(const LatticeCell& cell, float scale) {
  return std::isnan(cell.blank_posterior) ? cell.blank_posterior : scale;
}

enum class Order : std::uint8_t { forwards, backwards };

template <class Body>
void for_each_row_task(const RnntPlan& plan, Order order, const Body& body) {
  const Index tasks = std::ssize(plan.row_tasks);
  parallel_for(tasks, plan.threads, Subnormals::flush, [&](Index task, int worker) {
    body(plan.row_tasks.begin()[order == Order::forwards ? task : tasks - 1 - task], worker);
  });
}

}  // namespace

void compute_log_probs(const RnntProblem& problem, Arcs* arcs, LatticeCell* lattice) {
  const ConstTensorView& logits = problem.logits;
  const RnntPlan& plan = problem.plan;
  const auto row_log_probs = kernels().row_log_probs[kernel_index(logits.dtype())];
  const Index classes = logits.size(-1);
  const Index element_bytes = size_of(logits.dtype());
  const Index row_bytes = classes * element_bytes;
  const bool gather = logits.stride(-1) != 1;
  const Index block_rows = gather
                               ? std::clamp<Index>(staged_logits / classes, 1, RowBlock::capacity)
                               : RowBlock::capacity;
  const Scratch<std::byte> staged(gather ? block_rows * row_bytes : 0, plan.threads,
                                  problem.context);

  for_each_row_task(plan, Order::forwards, [&](const RowTask& task, int worker) {
    const Utterance& utterance = plan.utterance(task.utterance);
    const RowLocator rows(logits, plan, task.utterance);
    RowBlock block{};
    block.classes = classes;
    block.blank = static_cast<std::int32_t>(problem.options.blank);
    block.fused_log_softmax = problem.options.fused_log_softmax;
    Index cells[RowBlock::capacity] = {};
    Index nodes[RowBlock::capacity] = {};

    const auto flush = [&] {
      row_log_probs(block);
      for (Index i = 0; i < block.count; ++i) {
        arcs[nodes[i]] = {block.blank_arc[i], block.label_arc[i]};
        if (lattice == nullptr) continue;
        lattice[cells[i]] = {static_cast<float>(block.shift[i]),
                             static_cast<float>(block.inverse_sum[i]), 0, 0};
      }
      block.count = 0;
    };
    for_each_cell(plan, task, [&](const Cell& cell) {
      if (!cell.is_node) {
        if (lattice != nullptr) lattice[cell.index] = {};
        return;
      }
      const void* row = rows.at(cell.t, cell.u);
      if (gather) {
        void* copy = staged.slot(worker) + block.count * row_bytes;
        copy_strided(row, logits.stride(-1), copy, 1, classes, element_bytes);
        row = copy;
      }
      cells[block.count] = cell.index;
      nodes[block.count] = utterance.first_node + cell.t * (utterance.labels + 1) + cell.u;
      block.rows[block.count] = row;
      block.labels[block.count] = cell.label;
      if (++block.count == block_rows) flush();
    });
    flush();
  });
}

void compute_gradient(const RnntProblem& problem, const LatticeCell* lattice,
                      std::span<const float> scales, const TensorView& grad) {
  const ConstTensorView& logits = problem.logits;
  const RnntPlan& plan = problem.plan;
  const RnntOptions& options = problem.options;
  const auto row_gradients = kernels().row_gradients[kernel_index(logits.dtype())];
  const Index classes = logits.size(-1);
  const Index element_bytes = size_of(logits.dtype());
  const Index row_bytes = classes * element_bytes;
  const bool gather = logits.stride(-1) != 1;
  const bool scatter = grad.stride(-1) != 1;
  const bool stream = !scatter && grad.data() != logits.data() &&
                      row_bytes >= min_streamed_row_bytes &&
                      outgrows_caches(2 * plan.cells * row_bytes);
  const Scratch<std::byte> staged(gather || scatter ? row_bytes : 0, plan.threads, problem.context);

  const GradientJob job{classes, static_cast<std::int32_t>(options.blank),
                        options.fused_log_softmax, stream, options.clamp};

  // The rows that stage 1 read last may still be in cache.
  for_each_row_task(plan, Order::backwards, [&](const RowTask& task, int worker) {
    const RowLocator logit_rows(logits, plan, task.utterance);
    const RowLocator grad_rows(grad, plan, task.utterance);
    const float scale = scales[static_cast<std::size_t>(task.utterance)];
    void* const buffer = staged.slot(worker);
    GradientRow rows[RowBlock::capacity];
    Index count = 0;
    for_each_cell(plan, task, [&](const Cell& cell) {
      const void* row = logit_rows.at(cell.t, cell.u);
      void* grad_row = grad_rows.at(cell.t, cell.u);
      if (gather && cell.is_node) {
        copy_strided(row, logits.stride(-1), buffer, 1, classes, element_bytes);
      }
      const LatticeCell kept = cell.is_node ? lattice[cell.index] : LatticeCell{};
      rows[count++] = {gather ? buffer : row, scatter ? buffer : grad_row, kept, cell.label,
                       scale_or_nan(kept, scale)};
      if (gather || scatter || count == RowBlock::capacity) {
        row_gradients(job, rows, std::exchange(count, 0));
      }
      if (scatter) copy_strided(buffer, 1, grad_row, grad.stride(-1), classes, element_bytes);
    });
    row_gradients(job, rows, count);
    if (stream) kernels().finish_streaming();
  });
}

}  // namespace wavetile::cpu
