#include "cuda/device.h"
#include "cuda/transducer/gradient.cuh"
#include "transducer/reduction.h"

namespace wavetile::cuda {
namespace {

struct GradientJob : SavedForward {
  RowGroups groups;
  bool fused_log_softmax;
  float clamp;
};

// A thread loads all its items before it stores any, since the compiler must assume that the
// gradient aliases the logits.
inline constexpr int gradient_items_per_thread = 4;

/// One thread's part in writing one row.
template <class Element>
class RowWriter {
 public:
  __device__ RowWriter(const GradientJob& job, const Cell& cell, const Rows<const Element>& logits,
                       const Rows<Element>& grad)
      : job_(job),
        logits_(logits.at(cell)),
        grad_(grad.at(cell)),
        logit_stride_(logits.class_stride),
        grad_stride_(grad.class_stride),
        row_(job.row_of(cell)) {
    const bool is_zero =
        row_.is_negligible<std::is_same_v<Element, __half>>(row_.gradient.max_magnitude());
    reads_logits_ = job.fused_log_softmax && !is_zero;
    if (is_zero) row_ = {};
  }

  /// Writes whole packs from the gradient's first 16-byte boundary on, if the logits have theirs
  /// there too.
  __device__ void write() const {
    constexpr int size = pack_size<Element>;
    const int classes = job_.batch.classes;
    const int head = elements_to_boundary(grad_);
    const bool logits_agree = logit_stride_ == 1 && elements_to_boundary(logits_) == head;
    if (grad_stride_ != 1 || classes < head || (reads_logits_ && !logits_agree)) {
      write_classes<1>(0, classes);
      return;
    }
    const int end = classes - (classes - head) % size;
    write_classes<size>(head, end);
    // Both edges at once, as a miss in either costs as much as a round of packs.
    for (int edge = job_.groups.lane(); edge < head + classes - end; edge += job_.groups.lanes()) {
      const int index = edge < head ? edge : end + edge - head;
      store(grad_ + index, entries(reads_logits_ ? read<1>(index) : RawPack<Element, 1>{}, index));
    }
  }

 private:
  static __device__ int elements_to_boundary(const Element* address) {
    return static_cast<int>((0 - reinterpret_cast<std::uintptr_t>(address)) % pack_bytes /
                            sizeof(Element));
  }

  template <int Size>
  __device__ RawPack<Element, Size> read(int first) const {
    return load<Size>(logits_ + (Size == 1 ? first * logit_stride_ : first));
  }

  /// Logits that need not be read are given as zeros. Their weight is then zero too, or the
  /// utterance's NaN.
  template <int Size>
  __device__ Pack<Element, Size> entries(const RawPack<Element, Size>& logits, int first) const {
    float values[Size];
#pragma unroll
    for (int i = 0; i < Size; ++i) values[i] = widen(logits[i]);
    row_.apply(values, first, job_.batch.blank, job_.clamp);
    Pack<Element, Size> result;
#pragma unroll
    for (int i = 0; i < Size; ++i) result.values[i] = narrow<Element>(values[i]);
    return result;
  }

  template <int Size>
  __device__ void write_classes(int begin, int end) const {
    const int step = job_.groups.lanes() * Size;
    for (int start = begin + job_.groups.lane() * Size; start < end;
         start += gradient_items_per_thread * step) {
      RawPack<Element, Size> logits[gradient_items_per_thread] = {};
      if (reads_logits_) {
        // Past the end it reads its own first item again, which no other thread may be overwriting.
#pragma unroll
        for (int i = 0; i < gradient_items_per_thread; ++i) {
          logits[i] = read<Size>(start + i * step < end ? start + i * step : start);
        }
      }
#pragma unroll
      for (int i = 0; i < gradient_items_per_thread; ++i) {
        const int first = start + i * step;
        if (first >= end) continue;
        store(grad_ + (Size == 1 ? first * grad_stride_ : first), entries(logits[i], first));
      }
    }
  }

  const GradientJob& job_;
  const Element* logits_;
  Element* grad_;
  Index logit_stride_;
  Index grad_stride_;
  ScaledRowGradient row_;
  bool reads_logits_;
};

template <class Element>
__global__ void __launch_bounds__(block_threads)
    row_gradients(const __grid_constant__ GradientJob job, Rows<const Element> logits,
                  Rows<Element> grad) {
  const Index index = job.groups.own_row();
  if (index >= job.batch.cells) return;
  const Cell cell = job.batch.locate(index);
  for (int duration = job.groups.lane(); duration < job.batch.durations;
       duration += job.groups.lanes()) {
    grad.at(cell)[(job.batch.classes + duration) * grad.class_stride] =
        narrow<Element>(job.row_of(cell).at_duration(duration));
  }
  RowWriter<Element>(job, cell, logits, grad).write();
}

}  // namespace

SavedForward::SavedForward(const Batch& described, const transducer::Problem& problem,
                           const void* lattice, const std::optional<ConstTensorView>& grad_costs)
    : batch(described),
      cells(lattice, batch.durations),
      upstream(grad_costs ? static_cast<const float*>(grad_costs->data()) : nullptr),
      upstream_stride(grad_costs ? cost_stride(problem, *grad_costs) : 0),
      divisor(static_cast<float>(cost_divisor(problem))) {}

void write_gradient(const SavedForward& saved, const RnntOptions& options,
                    const ConstTensorView& logits, const TensorView& grad, cudaStream_t stream) {
  const GradientJob job{saved, RowGroups(plan_rows(logits).lanes), options.fused_log_softmax,
                        options.clamp};
  with_float_type(logits.dtype(), [&](auto element) {
    using Element = decltype(element);
    launch(row_gradients<Element>, {job.groups.blocks_for(saved.batch.cells), block_threads},
           stream, job, rows_of<const Element>(logits), rows_of<Element>(grad));
  });
}

}  // namespace wavetile::cuda
