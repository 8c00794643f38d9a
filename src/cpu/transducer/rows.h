// How the two row stages, the log-probabilities and the gradient, share out and find rows that are
// stored in a tensor. Rows are independent, so these use every core for any batch.
#pragma once

#include <algorithm>
#include <vector>

#include "core/parallel.h"
#include "cpu/dispatch.h"

namespace wavetile::cpu {

/// Consecutive cells of one utterance, counting `width` to a frame.
struct RowTask {
  Index b;
  Index width;
  Index begin;
  Index end;
};

struct RowPlan {
  int threads;
  std::vector<RowTask> tasks;
};

enum class Rows : std::uint8_t { without_padding, with_padding };

RowPlan plan_rows(const Batch& batch, Rows rows, const Context& context);

/// The number of threads that this many rows can keep busy.
int threads_for_rows(const Batch& batch, Index rows, const Context& context);

/// The arguments of a call whose logits are stored in a tensor.
struct StoredRows {
  const ConstTensorView& logits;
  const Batch& batch;
  const RnntOptions& options;
  const Context& context;
  const TransducerKernels& kernels = cpu::kernels().transducer;

  Index row_bytes() const { return logits.size(-1) * size_of(logits.dtype()); }
};

/// Finds one utterance's rows in the logits or the gradient, padded or packed.
template <class Void>
class RowLocator {
 public:
  RowLocator(const BasicTensorView<Void>& view, const Batch& batch, Index b) {
    const Index bytes = size_of(view.dtype());
    const Utterance& utterance = batch.utterance(b);
    const bool packed = batch.geometry().is_packed;
    origin_ = offset_by(view.data(), (packed ? utterance.first_cell : b) * view.stride(0) * bytes);
    position_bytes_ = view.stride(-2) * bytes;
    frame_bytes_ = packed ? utterance.stored_width * position_bytes_ : view.stride(1) * bytes;
  }

  Void* at(Index t, Index u) const {
    return offset_by(origin_, t * frame_bytes_ + u * position_bytes_);
  }
  Index position_bytes() const { return position_bytes_; }

 private:
  Void* origin_;
  Index frame_bytes_;
  Index position_bytes_;
};

/// Cells of one frame from position u on, which are all real or all padding.
struct CellRun {
  Index first;  ///< Its index among the batch's stored cells.
  Index t;
  Index u;
  Index count;
  bool are_real;
};

/// Calls `visit` with each run of the task's cells. No run is longer than `most`.
template <class Visit>
void for_each_run(const Batch& batch, const RowTask& task, Index most, const Visit& visit) {
  const Utterance utterance = batch.utterance(task.b);
  Index t = task.begin / task.width;
  Index u = task.begin % task.width;
  for (Index left = task.end - task.begin; left > 0;) {
    const bool are_real = t < utterance.frames && u <= utterance.labels;
    const Index count = std::min({most, left, (are_real ? utterance.labels + 1 : task.width) - u});
    visit(CellRun{utterance.cell(t, u), t, u, count, are_real});
    left -= count;
    u += count;
    if (u == task.width) {
      u = 0;
      ++t;
    }
  }
}

enum class Order : std::uint8_t { forwards, backwards };

template <class Body>
void for_each_task(const RowPlan& plan, Order order, const Body& body) {
  const Index tasks = std::ssize(plan.tasks);
  parallel_for(tasks, plan.threads, Subnormals::flush, [&](Index task, int worker) {
    body(plan.tasks.begin()[order == Order::forwards ? task : tasks - 1 - task], worker);
  });
}

}  // namespace wavetile::cpu
